package ticklease

import (
	"cmp"
	"time"

	"ticklease/internal/native"
)

// Option is a setting. Each says what it applies to; any other call refuses it with
// [ErrInvalidArgument]. Of two with the same name the later counts, and the zero Option is ignored.
type Option struct {
	name  string
	value any
}

// Schedule says when a job's ticks are. Make one with [Every] or [Cron].
type Schedule struct{ option Option }

// Every has a tick at each multiple of period since the Unix epoch.
func Every(period time.Duration) Schedule { return Schedule{Option{"every", period}} }

// Cron has ticks by 5 fields, by 6 with the seconds first, or by a name such as "@daily". They are
// in UTC unless the job has [WithTZ]. "-" has no ticks, for a job that runs only when it is
// triggered or forced.
func Cron(expression string) Schedule { return Schedule{Option{"cron", expression}} }

// WithNamespace keeps a client's names apart from those of other services. The default is "default".
func WithNamespace(namespace string) Option { return Option{"namespace", namespace} }

// WithOwner names a client, for display only. The default is host:pid.
func WithOwner(owner string) Option { return Option{"owner", owner} }

// WithTimeout limits a client's connecting, and each of its store calls. The default is 5 s.
func WithTimeout(timeout time.Duration) Option { return Option{"timeout", timeout} }

// WithUser gives [Connect] the user to log in as, in place of the URL's.
func WithUser(user string) Option { return Option{"user", user} }

// WithPassword gives [Connect] the password, in place of the URL's. It needs no percent-encoding.
func WithPassword(password string) Option { return Option{"password", secret(&password)} }

// secret is a pointer so that printing an Option does not show it.
type secret *string

// WithPasswordFile gives [Connect] a file that holds the password. It is read again for each new
// connection, so the password can be replaced while the client runs.
func WithPasswordFile(path string) Option { return Option{"password_file", path} }

// WithLazy makes [Connect] and [ConnectDB] check their arguments and return at once. The first call
// that needs the store connects.
func WithLazy(on bool) Option { return Option{"lazy", on} }

// WithSchema tells [ConnectDB] which schema has the tables. The default is "ticklease". A URL names
// its own.
func WithSchema(schema string) Option { return Option{"schema", schema} }

// WithTTL sets how long a lease, a job's tick, an election's lead or a ledger's pins outlive their
// holder. Work may run for longer. The default is 30 s.
func WithTTL(ttl time.Duration) Option { return Option{"ttl", ttl} }

// WithLabel describes a lease, a job's ticks or an election's candidate, for display only.
func WithLabel(label string) Option { return Option{"label", label} }

// WithAutoRenew with false leaves it to the holder of a lease to call [Lease.Renew].
func WithAutoRenew(on bool) Option { return Option{"auto_renew", on} }

// WithMaxHold ends a lease or a job's tick this long after it was asked for, so that hung work
// cannot keep it. The default is no limit.
func WithMaxHold(limit time.Duration) Option { return Option{"max_hold", limit} }

// WithWait makes [Client.Acquire] give up after wait, with an [ErrBusy] that names the holder. It
// also applies to [Semaphore.Acquire].
func WithWait(wait time.Duration) Option { return Option{"wait", wait} }

// WithTZ puts a job's [Cron] schedule in an IANA zone, such as "Europe/Paris", or at an offset, such
// as "+02:00".
func WithTZ(zone string) Option { return Option{"tz", zone} }

// WithLocation is [WithTZ] for a location. One from [time.FixedZone] counts by its offset, whatever
// its name. [time.Local] is refused if its name is unknown and its offset has ever changed. Nil
// is UTC.
func WithLocation(location *time.Location) Option {
	moment := time.Unix(0, 0).In(cmp.Or(location, time.UTC))
	if start, end := moment.ZoneBounds(); start.IsZero() && end.IsZero() {
		return WithTZ(moment.Format("-07:00:00"))
	}
	return WithTZ(location.String())
}

// WithDialect reads a job's [Cron] schedule as that scheduler does: "robfig", which is also gocron's
// and Kubernetes', "spring", "quartz", "apscheduler" or "celery". The default is crontab's reading.
func WithDialect(dialect string) Option { return Option{"dialect", dialect} }

// WithOffset moves the ticks of a job's [Every] schedule later, modulo the period.
func WithOffset(offset time.Duration) Option { return Option{"offset", offset} }

// WithSpread takes the offset of a job's [Every] schedule from a fixed hash of its name.
func WithSpread(on bool) Option { return Option{"spread", on} }

// WithEarly sets how near a job's coming tick must be for a try to wait for it. The default is a
// tenth of the period, up to 5 s.
func WithEarly(early time.Duration) Option { return Option{"early", early} }

// WithLate sets how long after its time a job's tick can be claimed. The default is 1 h for
// [Cron], and no limit for [Every].
func WithLate(late time.Duration) Option { return Option{"late", late} }

// WithCatchUp makes each unclaimed tick of a job owed for this long after its time, whether
// downtime, a long run or a pause passed it by. Owed ticks are granted oldest first, one at a time.
// It replaces [WithLate].
func WithCatchUp(window time.Duration) Option { return Option{"catch_up", window} }

// WithAttempts lets a job's tick that failed or lost its holder be granted again, up to this many
// times in all. The default is 1.
func WithAttempts(attempts int) Option { return Option{"attempts", attempts} }

// WithRetryDelay sets the wait before the second attempt at a job's tick. It doubles for each
// further one. Without it, a loop waits from 1 s to 1 min, and a try not at all.
func WithRetryDelay(delay time.Duration) Option { return Option{"retry_delay", delay} }

// WithCheckpointPerTick makes a job's checkpoint pass only between the runs of one tick. A success
// deletes it.
func WithCheckpointPerTick(on bool) Option { return Option{"checkpoint_per_tick", on} }

// WithHistory sets how many entries a job's history keeps, up to 10,000. The default is 20, and 0
// keeps none.
func WithHistory(entries int) Option { return Option{"history", entries} }

// WithRunOnStart makes the loop of a job with no history take the current tick, not the next.
func WithRunOnStart(on bool) Option { return Option{"run_on_start", on} }

// WithGrace sets how long a stop lets the work of a job or an election go on before its context is
// cancelled. The default is 10 s.
func WithGrace(grace time.Duration) Option { return Option{"grace", grace} }

// WithAt makes a trigger ask for the schedule's tick at or before at, which must not be in the
// future.
func WithAt(at time.Time) Option { return Option{"at", at} }

// WithUntil makes a trigger ask for each tick from that of [WithAt] up to until, at most 1,000.
func WithUntil(until time.Time) Option { return Option{"until", until} }

// WithAgain makes a trigger also run the ticks that the history does not show as failed or missed,
// even those that succeeded.
func WithAgain(on bool) Option { return Option{"again", on} }

// WithDryRun makes a trigger only say what it would request.
func WithDryRun(on bool) Option { return Option{"dry_run", on} }

// WithID names a trigger's request, in up to 128 bytes, so that repeating the call adds nothing.
// The default is a random id.
func WithID(id string) Option { return Option{"id", id} }

// WithReason gives a pause a text of up to 1 KiB, which the job's status shows.
func WithReason(reason string) Option { return Option{"reason", reason} }

// WithDuration ends a pause after this long. By default it lasts until the job is resumed.
func WithDuration(duration time.Duration) Option { return Option{"duration", duration} }

// WithRetention sets how long a ledger keeps the tombstones of a target that is down. The default
// is 24 h.
func WithRetention(retention time.Duration) Option { return Option{"retention", retention} }

// WithConcurrency sets how many probes a sweep has at once. The default is 8.
func WithConcurrency(probes int) Option { return Option{"concurrency", probes} }

// WithProbeTimeout sets when a sweep cancels a probe and counts it as [Unknown]. The default is 10 s.
func WithProbeTimeout(timeout time.Duration) Option { return Option{"probe_timeout", timeout} }

// WithBudget limits a whole sweep. Targets that it leaves out go first next time.
func WithBudget(budget time.Duration) Option { return Option{"budget", budget} }

// Under makes each write of a sweep depend on a lease, so that the late verdict of a sweeper that
// was replaced is refused. For a tick, pass tick.Lease.
func Under(lease *Lease) Option { return Option{"under", lease} }

// withOptions calls use with a handle for the options, which is 0 if there are none.
func withOptions(options []Option, use func(settings handle) reply) reply {
	if len(options) == 0 {
		return use(0)
	}
	settings := native.OptionsNew()
	defer free(settings)
	for _, option := range options {
		if answer := option.addTo(settings); answer.Status != native.StatusOK {
			return reply{err: invalid("option %q: %s", option.name, answer.Message)}
		}
	}
	return use(settings)
}

func (o Option) addTo(settings handle) (answer native.Answer) {
	switch value := o.value.(type) {
	case string:
		return native.OptionsSetText(settings, o.name, value)
	case secret:
		return native.OptionsSetText(settings, o.name, *value)
	case time.Duration:
		return native.OptionsSetNumber(settings, o.name, value.Seconds())
	case int:
		return native.OptionsSetNumber(settings, o.name, float64(value))
	case bool:
		return native.OptionsSetFlag(settings, o.name, value)
	case time.Time:
		return native.Answer{Status: native.StatusInvalidArgument, Message: "only a trigger takes it"}
	case libraryPath:
		return native.Answer{Status: native.StatusInvalidArgument, Message: "only Connect and ConnectDB take it"}
	case *Lease:
		return native.Answer{Status: native.StatusInvalidArgument, Message: "only a sweep takes it"}
	}
	return answer
}
