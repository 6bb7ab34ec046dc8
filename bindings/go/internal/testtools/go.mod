module ticklease/internal/testtools

go 1.25.0

require (
	github.com/go-sql-driver/mysql v1.9.3
	github.com/jackc/pgx/v5 v5.13.0
	github.com/lib/pq v1.12.3
	go.uber.org/goleak v1.3.0
	ticklease v0.0.0
	ticklease/tickgocron v0.0.0
)

require (
	filippo.io/edwards25519 v1.1.0 // indirect
	github.com/ebitengine/purego v0.10.2 // indirect
	github.com/go-co-op/gocron/v2 v2.23.2 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/jonboulle/clockwork v0.5.0 // indirect
	github.com/robfig/cron/v3 v3.0.1 // indirect
	golang.org/x/sync v0.22.0 // indirect
	golang.org/x/text v0.41.0 // indirect
)

replace (
	ticklease => ../../
	ticklease/tickgocron => ../../tickgocron
)
