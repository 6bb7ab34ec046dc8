// Package unprepared runs SQL that has no parameters and is never repeated, in one round trip.
//
// It calls the driver through [sql.Conn.Raw], which closes the connection if the driver panics. After
// a panic in [sql.Conn.QueryContext], a connection can be neither closed nor given back.
package unprepared

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
)

// session is what is needed of a driver's connection.
type session interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

// Exec runs statements whose rows do not matter.
func Exec(ctx context.Context, conn *sql.Conn, statements string) error {
	return use(ctx, conn, func(ctx context.Context, s session, _ quirks) error {
		_, err := s.ExecContext(ctx, statements, nil)
		return err
	})
}

// Text runs a statement whose result is one text value.
func Text(ctx context.Context, conn *sql.Conn, statement string) (text string, err error) {
	err = use(ctx, conn, func(ctx context.Context, s session, q quirks) error {
		rows, err := s.QueryContext(ctx, statement, q.queryArguments)
		if err != nil {
			return err
		}
		text, err = onlyValue(rows)
		return cmp.Or(err, rows.Close())
	})
	return text, err
}

func use(ctx context.Context, conn *sql.Conn, run func(context.Context, session, quirks) error) error {
	return conn.Raw(func(raw any) error {
		s, canRun := raw.(session)
		if !canRun {
			return fmt.Errorf("its driver's %T has no QueryContext or no ExecContext", raw)
		}
		q := quirksOf(raw)
		if !q.needsCloseToCancel {
			return run(ctx, s, q)
		}
		stop := context.AfterFunc(ctx, func() {
			// Nothing else could recover on this goroutine.
			defer func() { _ = recover() }()
			_ = s.Close()
		})
		defer stop()
		err := run(context.WithoutCancel(ctx), s, q)
		if !stop() {
			return fmt.Errorf("%w: %w", ctx.Err(), driver.ErrBadConn)
		}
		return err
	})
}

// onlyValue reads past the row, because a commit that fails does so after it.
func onlyValue(rows driver.Rows) (string, error) {
	var texts []string
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); err == io.EOF {
			break
		} else if err != nil {
			return "", err
		}
		for _, value := range row {
			switch value := value.(type) {
			case string:
				texts = append(texts, value)
			case []byte:
				texts = append(texts, string(value))
			default:
				return "", fmt.Errorf("its driver gave a %T in place of text", value)
			}
		}
	}
	if len(texts) != 1 {
		return "", fmt.Errorf("its driver gave %d values in place of one", len(texts))
	}
	return texts[0], nil
}
