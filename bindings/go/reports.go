package ticklease

import "time"

// Skip is why a try was not granted. It is an answer, not an error.
type Skip struct {
	Reason    SkipReason `json:"reason"`
	Holder    *Holder    `json:"holder"`           // Who holds the key, or nil.
	NextAt    time.Time  `json:"next_at,omitzero"` // The job's next tick; zero for a plain lease.
	StoreTime time.Time  `json:"store_time"`

	message string
}

// String describes the skip in a sentence.
func (s *Skip) String() string {
	if s.message == "" {
		return string(s.Reason)
	}
	return s.message
}

// SkipReason is the first reason that applied to a try.
type SkipReason string

// The reasons for a skip. Later releases may add more.
const (
	SkipPaused     SkipReason = "paused"      // Someone paused the job.
	SkipBusy       SkipReason = "busy"        // A key is held.
	SkipAlreadyRan SkipReason = "already_ran" // The tick has been claimed.
	SkipNotDue     SkipReason = "not_due"     // No tick is claimable.
)

// Holder is the lease on one key, as the store shows it.
type Holder struct {
	Key     string    `json:"key"`
	LeaseID string    `json:"lease_id"`
	Owner   string    `json:"owner"`
	Label   string    `json:"label"`
	Fence   uint64    `json:"fence"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`   // When it expires unless it is renewed.
	Revoked bool      `json:"revoked"` // Whether it was revoked through this key.
}

// Page is a part of a listing.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next"` // The after of the next call; empty on the last page.
}

// JobStatus is what the store has of a job. What is missing is nil, empty or the zero time.
type JobStatus struct {
	Name         string    `json:"name"`
	Schedule     string    `json:"schedule"` // Such as "every 1h +1m".
	State        JobState  `json:"state"`
	Holder       *Holder   `json:"holder"` // A run, or a plain lease on the name.
	LastRun      *Run      `json:"last_run"`
	LastSuccess  *Run      `json:"last_success"`
	Paused       *Pause    `json:"paused"`
	OverdueSince time.Time `json:"overdue_since,omitzero"` // The first tick that nobody claimed.
	NextAt       time.Time `json:"next_at,omitzero"`
	Problem      string    `json:"problem"` // Why no replica can run it.
	StoreTime    time.Time `json:"store_time"`
}

// JobState is the first state that applies to a job.
type JobState string

// The states of a job. Later releases may add more.
const (
	StateRunning JobState = "running"
	StatePaused  JobState = "paused"
	StateOverdue JobState = "overdue"
	StateIdle    JobState = "idle"
)

// Run is one attempt at a tick.
type Run struct {
	Tick    time.Time `json:"tick"`
	Attempt int       `json:"attempt"` // From 1.
	Forced  bool      `json:"forced"`
	Owner   string    `json:"owner"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"` // Zero while it runs, and if its holder was lost.
	Outcome Outcome   `json:"outcome"`
	// OutcomeName is the outcome's exact word, also if that is one of a later release's.
	OutcomeName string `json:"outcome_name"`
	Error       string `json:"error"` // Up to 2 KiB of a failure's text.
}

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run. Later releases may add more.
const (
	OutcomeRunning   Outcome = "running"
	OutcomeSuccess   Outcome = "success"
	OutcomeFailure   Outcome = "failure"
	OutcomeAbandoned Outcome = "abandoned" // It was released without a result.
	OutcomeLost      Outcome = "lost"      // Its lease expired.
	OutcomeUnknown   Outcome = "unknown"   // A later release wrote it.
)

// Pause says who paused a job, and when.
type Pause struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// Member is a live candidate of an election.
type Member struct {
	Owner    string    `json:"owner"`
	Label    string    `json:"label"`
	Since    time.Time `json:"since"`
	IsLeader bool      `json:"is_leader"`
}

// LedgerRecord is one record of a ledger.
type LedgerRecord struct {
	Tombstone bool      `json:"tombstone"`
	Written   time.Time `json:"written"`
	Pins      int       `json:"pins"`
}

// LedgerTarget is what a ledger knows of a target.
type LedgerTarget struct {
	Name      string    `json:"name"`
	Epoch     uint64    `json:"epoch"`               // Never used again.
	DownSince time.Time `json:"down_since,omitzero"` // Zero unless it is marked down.
}

// SweepReport is what a sweep did about one target.
type SweepReport struct {
	Target  string       `json:"target"`
	Outcome SweepOutcome `json:"outcome"`
	Deleted int          `json:"deleted"`
	Error   string       `json:"error"` // Why the probe or the store failed.
}

// SweepOutcome is the verdict that was applied to a target, or why none was.
type SweepOutcome string

// The outcomes for a target. Later releases may add more.
const (
	SweepAlive       SweepOutcome = "alive"
	SweepGone        SweepOutcome = "gone"
	SweepUnreachable SweepOutcome = "unreachable"
	SweepUnknown     SweepOutcome = "unknown"
	SweepOutOfBudget SweepOutcome = "out_of_budget" // The budget ran out before the probe ended.
	SweepSuperseded  SweepOutcome = "superseded"    // The target was resumed or removed meanwhile.
	SweepFailed      SweepOutcome = "failed"        // The store failed, or a value is damaged.
)

// ClientInfo describes a client.
type ClientInfo struct {
	Store     string `json:"store"` // The URL, without credentials or options.
	Namespace string `json:"namespace"`
	Owner     string `json:"owner"`
}

// Metrics are counted since the client connected.
type Metrics struct {
	LeaseGrants     uint64 `json:"lease_grants"`
	TickGrants      uint64 `json:"tick_grants"`
	SkipsPaused     uint64 `json:"skips_paused"`
	SkipsBusy       uint64 `json:"skips_busy"`
	SkipsAlreadyRan uint64 `json:"skips_already_ran"`
	SkipsNotDue     uint64 `json:"skips_not_due"`
	Failures        uint64 `json:"failures"` // Ticks that failed or were abandoned.
	Losses          uint64 `json:"losses"`   // Leases lost before their release.
	Renewals        uint64 `json:"renewals"`
	StoreErrors     uint64 `json:"store_errors"`
	StoreLatency    Timing `json:"store_latency"`
	TickLateness    Timing `json:"tick_lateness"` // From a tick to its grant.
}

// Timing sums up a number of durations.
type Timing struct {
	Count      uint64  `json:"count"`
	SumSeconds float64 `json:"sum_seconds"`
	MaxSeconds float64 `json:"max_seconds"`
}

// Finding is the result of one check by [Client.Doctor].
type Finding struct {
	Check    string   `json:"check"` // A stable name, such as "durability".
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Cure     string   `json:"cure"` // Empty if all is well.
}

// Severity grades a finding.
type Severity string

// The severities of a finding.
const (
	SeverityOK      Severity = "ok"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)
