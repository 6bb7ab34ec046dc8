//go:build postgres

package main

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	kit "ticklease/internal/testkit"
)

func TestMain(m *testing.M) { kit.Main(m, main) }

func TestCleanupOnPostgresDeletesExpiredRowsOncePerTenantAndTick(t *testing.T) {
	space := kit.NewSpaceOn(t, "postgres")
	db := kit.Must(pgx.Connect(t.Context(), space.URL))
	defer db.Close(context.Background())
	kit.Must(db.Exec(t.Context(), `create table if not exists sessions
		(id bigserial primary key, tenant text not null, expires timestamptz not null)`))
	tenants := []string{kit.Unique(), kit.Unique(), kit.Unique(), kit.Unique(), kit.Unique()}
	unlisted := []string{kit.Unique()}
	insert := func(tenants []string, rows int, expiry string) {
		kit.Must(db.Exec(t.Context(), `insert into sessions (tenant, expires)
			select tenant, now() + $3::text::interval from unnest($1::text[]) tenant, generate_series(1, $2)`, tenants, rows, expiry))
	}
	count := func(tenants []string) (rows int) {
		kit.Check(t, db.QueryRow(t.Context(), `select count(*) from sessions where tenant = any($1)`, tenants).Scan(&rows))
		return rows
	}
	insert(tenants, 2500, "-1 hour")
	insert(tenants, 3, "1 day")
	insert(unlisted, 7, "-1 hour")

	var output kit.Output
	var replicas []*kit.Program
	for range 3 {
		replicas = append(replicas, space.StartMain(t, &output, append([]string{"-every", "1s"}, tenants...)...))
	}
	kit.Eventually(t, "each tenant has had three ticks", func() bool {
		for _, tenant := range tenants {
			if strings.Count(output.String(), tenant) < 3 {
				return false
			}
		}
		return true
	})
	for _, tenant := range tenants {
		kit.Equal(t, output.HasLine(tenant, "deleted 2500"), true)
	}
	insert(tenants, 1, "-1 hour")
	kit.Eventually(t, "rows that expire later go too", func() bool { return count(tenants) == 3*len(tenants) })
	kit.Equal(t, count(unlisted), 7)

	for _, replica := range replicas {
		replica.Stop(t)
	}
	ran := map[string]bool{}
	for line := range strings.Lines(output.String()) {
		tick, _, _ := strings.Cut(line, ": ")
		if ran[tick] {
			t.Errorf("%s ran twice", tick)
		}
		ran[tick] = true
	}
}
