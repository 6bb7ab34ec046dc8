module ticklease/tickcron

go 1.24

require (
	github.com/robfig/cron/v3 v3.0.1
	ticklease v0.0.0
)

replace ticklease => ../
