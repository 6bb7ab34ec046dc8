// Package tickprom gives Prometheus the metrics of a client.
package tickprom

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"ticklease"
)

// NewCollector returns a collector of [ticklease.Client.Metrics], under the names that the Rust
// library gives its series. A scrape makes no store call. A client that is closed has no series.
//
// To register several clients, give each a label with [prometheus.WrapRegistererWith].
func NewCollector(client *ticklease.Client) prometheus.Collector { return collector{client} }

type collector struct{ client *ticklease.Client }

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, metric := range series(ticklease.Metrics{}) {
		descriptions <- metric.Desc()
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	snapshot, err := c.client.Metrics(context.Background())
	switch {
	case errors.Is(err, ticklease.ErrClosed):
		// An error would fail the scrape of the whole service, which may still be shutting down.
	case err != nil:
		metrics <- prometheus.NewInvalidMetric(grants, err)
	default:
		for _, metric := range series(snapshot) {
			metrics <- metric
		}
	}
}

var (
	grants       = describe("grants_total", "Leases and ticks granted.", "kind")
	skips        = describe("skips_total", "Tries that were skipped, and waits that ran out.", "reason")
	failures     = describe("failures_total", "Ticks that ended in a failure, or were abandoned.")
	losses       = describe("losses_total", "Leases lost before their release.")
	renewals     = describe("renewals_total", "Leases renewed.")
	storeErrors  = describe("store_errors_total", "Store calls that failed or timed out.")
	missedTicks  = describe("missed_ticks_total", "Ticks that never ran, and no longer can.")
	handOvers    = describe("hand_overs_total", "Runs that were handed over.")
	owedTicks    = describe("owed_ticks", "Ticks that the client's jobs were owed when it last looked at each.")
	storeLatency = describe("store_latency_seconds", "How long store calls took.")
	tickLateness = describe("tick_lateness_seconds", "How long after their time ticks were granted.")
	runDuration  = describe("run_duration_seconds", "How long runs took, from the claim to the end.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("ticklease_"+name, help, labels, nil)
}

func series(m ticklease.Metrics) []prometheus.Metric {
	return []prometheus.Metric{
		counter(grants, m.LeaseGrants, "lease"),
		counter(grants, m.TickGrants, "tick"),
		counter(skips, m.SkipsPaused, string(ticklease.SkipPaused)),
		counter(skips, m.SkipsBusy, string(ticklease.SkipBusy)),
		counter(skips, m.SkipsAlreadyRan, string(ticklease.SkipAlreadyRan)),
		counter(skips, m.SkipsNotDue, string(ticklease.SkipNotDue)),
		counter(skips, m.SkipsLimited, string(ticklease.SkipLimited)),
		counter(failures, m.Failures),
		counter(losses, m.Losses),
		counter(renewals, m.Renewals),
		counter(storeErrors, m.StoreErrors),
		counter(missedTicks, m.MissedTicks),
		counter(handOvers, m.HandOvers),
		prometheus.MustNewConstMetric(owedTicks, prometheus.GaugeValue, float64(m.OwedTicks)),
		summary(storeLatency, m.StoreLatency),
		summary(tickLateness, m.TickLateness),
		summary(runDuration, m.RunDuration),
	}
}

func counter(description *prometheus.Desc, count uint64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(description, prometheus.CounterValue, float64(count), labels...)
}

func summary(description *prometheus.Desc, timing ticklease.Timing) prometheus.Metric {
	return prometheus.MustNewConstSummary(description, uint64(timing.Count), timing.SumSeconds, nil)
}
