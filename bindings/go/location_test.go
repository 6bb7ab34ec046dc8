package ticklease_test

import (
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestALocationKeepsItsMeaningWhateverItsName(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	for _, location := range []*time.Location{
		time.UTC,
		kit.Must(time.LoadLocation("America/New_York")),
		kit.Must(time.LoadLocation("Etc/GMT+8")),
		time.FixedZone("CET", 3600), // The IANA zone of this name has summer time.
		time.FixedZone("", -(3*3600 + 1800)),
	} {
		job := kit.Must(client.Job("j", ticklease.Cron("0 12 1 * *"), ticklease.WithLocation(location)))
		for _, tick := range kit.Must(job.Ticks(t.Context(), time.Time{}, 12)) {
			kit.Equal(t, tick.In(location).Format("02 15:04"), "01 12:00")
		}
	}
}
