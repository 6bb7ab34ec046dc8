module ticklease/tickgocron

go 1.24

require (
	github.com/go-co-op/gocron/v2 v2.23.2
	github.com/google/uuid v1.6.0
	ticklease v0.0.0
)

require (
	github.com/ebitengine/purego v0.10.2 // indirect
	github.com/jonboulle/clockwork v0.5.0 // indirect
	github.com/robfig/cron/v3 v3.0.1 // indirect
)

replace ticklease => ../
