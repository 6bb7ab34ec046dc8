module ticklease/tickcron

go 1.24

require (
	github.com/robfig/cron/v3 v3.0.1
	ticklease v0.0.0
)

require github.com/ebitengine/purego v0.10.2 // indirect

replace ticklease => ../
