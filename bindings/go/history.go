package ticklease

import (
	"context"

	"ticklease/internal/native"
)

// HistoryOutcome is how a [HistoryEntry] ended. It has more words than [Outcome].
type HistoryOutcome string

// The values of [HistoryOutcome]. Later releases may add more.
const (
	HistoryRunning    HistoryOutcome = "running"     // The run has not ended.
	HistorySuccess    HistoryOutcome = "success"     // The work succeeded.
	HistoryFailure    HistoryOutcome = "failure"     // The work failed or was cancelled.
	HistoryAbandoned  HistoryOutcome = "abandoned"   // The tick was given back without a word on the work.
	HistoryLost       HistoryOutcome = "lost"        // The holder died or was cut off.
	HistoryHandedOver HistoryOutcome = "handed_over" // The work called Tick.HandOver.
	HistoryMissed     HistoryOutcome = "missed"      // A gap of ticks that never ran.
	HistoryUnknown    HistoryOutcome = "unknown"     // A gap whose ticks a replica of 0.1 may have run.
)

// History returns up to limit entries (0 for all) of the job's history, newest first.
func (c *Client) History(ctx context.Context, name string, limit int) ([]HistoryEntry, error) {
	if err := checkNotNegative("limit", limit); err != nil {
		return nil, err
	}
	return report[[]HistoryEntry](c.object.call(ctx, native.History(name, limit)))
}

// History is [Client.History] for this job.
func (j *Job) History(ctx context.Context, limit int) ([]HistoryEntry, error) {
	return j.client.History(ctx, j.name, limit)
}
