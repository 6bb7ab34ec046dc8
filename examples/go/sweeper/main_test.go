package main

import (
	"testing"

	kit "ticklease/internal/testkit"
)

func TestMain(m *testing.M) { kit.Main(m, main) }

func TestSweeperDeletesWhatEachVerdictAllowsAndKeepsADownServicesTombstone(t *testing.T) {
	var output kit.Output
	kit.NewSpace().StartMain(t, &output).Wait(t)
	for _, line := range []string{
		"orders tx-1 commits",
		"orders is alive: deleted 2",
		"billing is unreachable: deleted 2",
		"retired is gone: deleted 3",
		"search is unknown: deleted 0",
		"billing tx-3 is refused: tombstoned",
	} {
		if !output.HasLine(line) {
			t.Errorf("%q is not in:\n%s", line, &output)
		}
	}
}
