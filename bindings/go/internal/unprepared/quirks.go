package unprepared

import (
	"database/sql/driver"
	"reflect"
)

// quirks are what a driver needs beyond the rules of database/sql. Drivers are recognised by
// reflection, since importing one would make it a dependency of every program.
type quirks struct {
	// queryArguments go with each query. Without its own, pgx would prepare the query in a further
	// round trip, and cache it in place of one of the service's.
	queryArguments []driver.NamedValue
	// needsCloseToCancel is for lib/pq, which cancels by asking the server and so waits for ever on
	// one that is silent. Closing its connection from another goroutine ends that wait.
	needsCloseToCancel bool
}

const (
	pgxPackage = "github.com/jackc/pgx/v5/stdlib"
	pqPackage  = "github.com/lib/pq"
	// pgxExec is the value of pgx.QueryExecModeExec.
	pgxExec = 4
	// mostWrappers also ends the walk of connections that refer to each other.
	mostWrappers = 4
)

func quirksOf(conn any) quirks {
	q, _ := findQuirks(reflect.ValueOf(conn), mostWrappers)
	return q
}

// findQuirks looks through wrappers, such as those for tracing, which have the connection in a field.
func findQuirks(conn reflect.Value, wrappers int) (_ quirks, found bool) {
	if conn.Kind() == reflect.Interface {
		conn = conn.Elem()
	}
	fields := reflect.Indirect(conn)
	if fields.Kind() != reflect.Struct {
		return quirks{}, false
	}
	switch fields.Type().PkgPath() {
	case pgxPackage:
		return quirks{queryArguments: pgxArguments(conn.Type())}, true
	case pqPackage:
		return quirks{needsCloseToCancel: true}, true
	}
	for i := 0; wrappers > 0 && i < fields.NumField(); i++ {
		if field := fields.Field(i); field.Type().Implements(reflect.TypeFor[driver.Conn]()) {
			if q, found := findQuirks(field, wrappers-1); found {
				return q, true
			}
		}
	}
	return quirks{}, false
}

// pgxArguments returns pgx.QueryExecModeExec, whose type is that of the public
// conn.Conn().Config().DefaultQueryExecMode. The names are constants so that the linker keeps only
// these methods.
func pgxArguments(conn reflect.Type) []driver.NamedValue {
	inner, found := conn.MethodByName("Conn")
	if !found {
		return nil
	}
	config, found := inner.Type.Out(0).MethodByName("Config")
	if !found {
		return nil
	}
	mode, found := config.Type.Out(0).Elem().FieldByName("DefaultQueryExecMode")
	if !found {
		return nil
	}
	return []driver.NamedValue{{Ordinal: 1, Value: reflect.ValueOf(pgxExec).Convert(mode.Type).Interface()}}
}
