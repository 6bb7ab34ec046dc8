package ticklease

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"time"

	"ticklease/internal/echo"
	"ticklease/internal/native"
	"ticklease/internal/unprepared"
)

// loan is the library's request for one connection, and then for statements on it.
type loan struct {
	object
	// timeout limits the wait for the connection, and each statement.
	timeout time.Duration
}

func newLoan(made object) *loan {
	// It keeps the longest timeout from overflowing a Duration.
	const mostSeconds = 1 << 32
	seconds, _ := native.LoanTimeout(made.handle)
	return &loan{made, time.Duration(min(seconds, mostSeconds) * float64(time.Second))}
}

// serve returns once the connection is back. The end of borrowing ends only the wait for it.
func (l *loan) serve(ctx, borrowing context.Context, db *sql.DB) {
	defer free(l.handle)
	defer func() {
		if value := recover(); value != nil {
			l.fail(driverPanicked(value))
		}
	}()
	conn, err := l.borrow(borrowing, db)
	if err != nil {
		l.fail(err)
		return
	}
	defer conn.Close()
	if !l.runStatements(ctx, conn) {
		// This is how database/sql is told to close a connection.
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

func (l *loan) borrow(ctx context.Context, db *sql.DB) (*sql.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return db.Conn(ctx)
}

// runStatements reports whether the connection is fit for the service's own use afterwards.
func (l *loan) runStatements(ctx context.Context, conn *sql.Conn) bool {
	for {
		next := l.wait(ctx, native.LoanNext())
		if next.err != nil {
			return false
		}
		if !next.Flag {
			isBroken, _ := native.LoanIsBroken(l.handle)
			return !isBroken
		}
		value, err := l.runStatement(ctx, conn)
		if err == nil {
			err = errorOf(native.LoanAnswer(l.handle, value))
		}
		if err != nil {
			l.fail(err)
		}
	}
}

func (l *loan) runStatement(ctx context.Context, conn *sql.Conn) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	statement, _ := native.LoanStatement(l.handle)
	if wantsValue, _ := native.LoanWantsValue(l.handle); wantsValue {
		return unprepared.Text(ctx, conn, string(statement))
	}
	return "", unprepared.Exec(ctx, conn, string(statement))
}

func (l *loan) fail(err error) {
	var sqlState *string
	if code := fitForC(sqlStateOf(err)); code != "" {
		sqlState = &code
	}
	native.LoanFail(l.handle, sqlState, fitForC(echo.Cut(fmt.Sprint(err))))
}

// sqlStateOf is empty if the server did not send the error.
func sqlStateOf(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	// go-sql-driver/mysql has a field, and importing its type would make it a dependency.
	for ; err != nil; err = errors.Unwrap(err) {
		fields := reflect.Indirect(reflect.ValueOf(err))
		if fields.Kind() != reflect.Struct {
			continue
		}
		if field := fields.FieldByName("SQLState"); field.IsValid() && field.CanInterface() {
			if code, ok := field.Interface().([5]byte); ok && code[0] != 0 {
				return string(code[:])
			}
		}
	}
	return ""
}

// driverPanicked is for a deferred function, below which the stack still has the driver's frames.
func driverPanicked(value any) error {
	text := echo.Cut(fmt.Sprint(value))
	logOwn(slog.LevelError, "the SQL driver panicked", "panic", text, "stack", string(debug.Stack()))
	return errors.New("its driver panicked: " + text)
}
