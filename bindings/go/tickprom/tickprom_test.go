package tickprom

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func registryOf(collector prometheus.Collector) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	return registry
}

func scrape(t *testing.T, registry *prometheus.Registry) string {
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer server.Close()
	response := kit.Must(http.Get(server.URL))
	defer response.Body.Close()
	kit.Equal(t, response.StatusCode, http.StatusOK)
	return string(kit.Must(io.ReadAll(response.Body)))
}

func hasLines(t *testing.T, page string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("%s is not in:\n%s", line, page)
		}
	}
}

func TestAScrapeShowsWhatTheClientHasDone(t *testing.T) {
	client := kit.NewManualSpace().Connect(t, "a")
	registry := registryOf(NewCollector(client))
	hasLines(t, scrape(t, registry), `ticklease_grants_total{kind="tick"} 0`)

	job := kit.Must(client.Job("report", kit.Rarely))
	for range 3 {
		_, _ = job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { return errors.New("broken") })
	}
	hasLines(t, scrape(t, registry), `ticklease_grants_total{kind="tick"} 1`, `ticklease_grants_total{kind="lease"} 0`,
		`ticklease_skips_total{reason="already_ran"} 2`, "ticklease_failures_total 1", "ticklease_run_duration_seconds_count 1")
}

func TestTheSeriesAreThoseOfTheRustLibrary(t *testing.T) {
	source, inRust := kit.Must(os.ReadFile("../../../crates/ticklease/src/metrics.rs")), map[string]bool{}
	for _, match := range regexp.MustCompile(`(counter|gauge|histogram)!\(\s*"(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		inRust[match[2]+" "+strings.Replace(match[1], "histogram", "summary", 1)] = true
	}
	var collected []string
	for _, family := range kit.Must(registryOf(NewCollector(kit.NewSpace().Connect(t, "a"))).Gather()) {
		collected = append(collected, family.GetName()+" "+strings.ToLower(family.GetType().String()))
	}
	kit.Equal(t, strings.Join(collected, "\n"), strings.Join(slices.Sorted(maps.Keys(inRust)), "\n"))
}

func TestEachFigureOfTheSnapshotIsInTheSeriesOfItsName(t *testing.T) {
	fields := reflect.TypeFor[ticklease.Metrics]()
	for i := range fields.NumField() {
		var snapshot ticklease.Metrics
		if field := reflect.ValueOf(&snapshot).Elem().Field(i); field.CanUint() {
			field.SetUint(77)
		} else {
			field.Set(reflect.ValueOf(ticklease.Timing{SumSeconds: 77}))
		}
		page := scrape(t, registryOf(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
			for _, metric := range series(snapshot) {
				metrics <- metric
			}
		})))
		found := regexp.MustCompile(`(?m)^.* 77$`).FindAllString(page, -1)
		for word := range strings.SplitSeq(fields.Field(i).Tag.Get("json"), "_") {
			if len(found) != 1 || !strings.Contains(strings.TrimPrefix(found[0], "ticklease_"), word) {
				t.Errorf("%s is in %q", fields.Field(i).Name, found)
			}
		}
	}
}

func TestClientsShareARegistryUnderALabelAndAClosedOneDoesNotFailTheScrape(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	var client *ticklease.Client
	for i := range 2 {
		client = kit.NewSpace().Connect(t, "a")
		prometheus.WrapRegistererWith(prometheus.Labels{"client": fmt.Sprint(i)}, registry).MustRegister(NewCollector(client))
	}
	hasLines(t, scrape(t, registry), `ticklease_losses_total{client="0"} 0`, `ticklease_losses_total{client="1"} 0`)
	kit.Check(t, client.Close(t.Context()))
	page := scrape(t, registry)
	hasLines(t, page, `ticklease_losses_total{client="0"} 0`)
	kit.Equal(t, strings.Contains(page, `client="1"`), false)
}

func TestAScrapeNeedsNoStore(t *testing.T) {
	client := kit.Must(ticklease.Connect(t.Context(), "sqlite://"+t.TempDir()+"/no/such/folder/ticks.db", ticklease.WithLazy(true)))
	defer client.Close(t.Context())
	hasLines(t, scrape(t, registryOf(NewCollector(client))), "ticklease_store_errors_total 0")
}
