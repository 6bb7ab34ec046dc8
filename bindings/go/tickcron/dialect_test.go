package tickcron_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickcron"
)

var (
	start  = time.Date(2027, time.June, 1, 0, 0, 0, 0, time.UTC)
	parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
)

// specs makes specs that fire a few times a day at most.
type specs struct{ *rand.Rand }

func (s specs) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s specs) item(first, last string, step int) string {
	every := fmt.Sprint("/", step)
	return s.oneOf(first, first+every, first+"-"+last+every, s.oneOf("*", "?")+every)
}

func (s specs) calendar(lowest, count int, names string) string {
	value := func() string {
		index := s.IntN(count)
		if names != "" && s.IntN(3) == 0 {
			return strings.Fields(names)[index]
		}
		return fmt.Sprint(lowest + index)
	}
	item := func() string { return s.item(value(), value(), 1+s.IntN(5)) }
	return s.oneOf(s.oneOf("*", "?"), item(), value()+"-"+value(), item()+","+s.oneOf(item(), item(), "*"))
}

func (s specs) next() string {
	zone := s.oneOf("", "", "CRON_TZ=Asia/Tokyo ", "TZ=Asia/Kolkata ")
	if s.IntN(100) == 0 {
		return zone + s.oneOf("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight")
	}
	var fields []string
	varied := s.IntN(4)
	for place, count := range []int{60, 60, 24} {
		field := fmt.Sprint(s.IntN(count))
		if place == varied {
			field = s.item(field, fmt.Sprint(s.IntN(count)), count/3+s.IntN(count))
		}
		fields = append(fields, field)
	}
	fields = append(fields[s.IntN(2):], s.calendar(1, 31, ""),
		s.calendar(1, 12, "jan Feb MAR apr may jun jul aug sep oct nov dec"),
		s.calendar(0, 7, "sun Mon TUE wed thu fri sat"))
	return zone + strings.Join(fields, " ")
}

func fireTimes(schedule cron.Schedule, after, end time.Time) (times []time.Time) {
	for at := schedule.Next(after); !at.IsZero() && at.Before(end); at = schedule.Next(at) {
		times = append(times, at.UTC())
	}
	return times
}

func TestNewJobHasTheFireTimesOfCronForAYear(t *testing.T) {
	ticklease.SetLogger(slog.New(slog.DiscardHandler)) // Many of the steps get a warning.
	defer ticklease.SetLogger(nil)
	client, end := kit.NewSpace().Connect(t, "a"), start.AddDate(1, 0, 0)
	random := specs{rand.New(rand.NewPCG(1, 2))}
	for compared := 0; compared < 300; {
		spec := random.next()
		schedule, err := parser.Parse(spec)
		if err != nil {
			continue
		}
		theirs := fireTimes(schedule, start, end)
		job, err := tickcron.NewJob(client, "j", spec)
		if err != nil {
			if len(theirs) > 0 {
				t.Fatal(err)
			}
			continue
		}
		ours := kit.Must(job.Ticks(t.Context(), start, len(theirs)+1))
		if !slices.EqualFunc(ours[:len(theirs)], theirs, time.Time.Equal) || ours[len(theirs)].Before(end) {
			t.Fatalf("%q:\nours %v\ntheirs %v", spec, ours, theirs)
		}
		compared += min(len(theirs), 1)
	}
}

func TestEveryHasThePeriodThatCronGivesIt(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	for _, spec := range []string{"@every 1h30m", "@every 1.5h", "@every 2.9s", "@every 500µs"} {
		ticks := kit.Must(kit.Must(tickcron.NewJob(client, "j", spec)).Ticks(t.Context(), start, 2))
		kit.Equal(t, kit.Must(parser.Parse(spec)).Next(ticks[0]).Unix(), ticks[1].Unix())
	}
}

func TestCronLeavesOutASkippedTimeAndFiresTwiceAtARepeatedOne(t *testing.T) {
	t.Parallel()
	schedule := kit.Must(parser.Parse("CRON_TZ=Europe/Paris 30 2 * * *"))
	for day, firings := range map[string]int{"2027-03-28": 0, "2027-10-31": 2} {
		midnight := kit.Must(time.Parse(time.DateOnly, day))
		kit.Equal(t, len(fireTimes(schedule, midnight, midnight.Add(12*time.Hour))), firings)
	}
}

func TestTheWrapperLeavesAJobItsOwnReading(t *testing.T) {
	t.Parallel()
	// It is Friday 1 January: a day for cron, which takes either day field, but not for crontab.
	const spec = "0 0 */2 * WED"
	client, ran := kit.NewManualSpace().Connect(t, "a"), ""
	for _, job := range []*ticklease.Job{
		kit.Must(client.Job("crontab", ticklease.Cron(spec))),
		kit.Must(tickcron.NewJob(client, "cron", spec)),
	} {
		tickcron.Wrapper(job)(cron.FuncJob(func() { ran += job.Name() })).Run()
	}
	kit.Equal(t, ran, "cron")
}
