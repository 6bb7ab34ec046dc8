package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	kit "ticklease/internal/testkit"
)

func TestMain(m *testing.M) { kit.Main(m, main) }

func TestAReplicaTakesOverTheCounterOfOneThatWasKilled(t *testing.T) {
	t.Chdir(t.TempDir())
	space := kit.NewSharedSpace(t)
	kit.Check(t, os.WriteFile("hang-go", nil, 0o666))
	hung := space.StartMain(t, os.Stdout)
	kit.Eventually(t, "the first replica hangs", func() bool { return os.Remove("hanging-go") == nil })
	kit.Check(t, os.Remove("hang-go"))
	replicas := []*kit.Program{space.StartMain(t, os.Stdout), space.StartMain(t, os.Stdout)}
	hung.Kill(t)

	runs := func() []string { return strings.Split(strings.TrimSpace(string(kit.Must(os.ReadFile("ticks")))), "\n") }
	kit.Eventually(t, "the others have run three ticks", func() bool { return len(runs()) > 3 })
	for _, replica := range replicas {
		replica.Stop(t)
	}
	var lastTick int64
	for i, run := range runs() {
		var tick int64
		var counter int
		kit.Must(fmt.Sscanf(run, "go %d %d", &tick, &counter))
		if tick <= lastTick || counter != i+1 {
			t.Fatalf("the runs are %q", runs())
		}
		lastTick = tick
	}
}
