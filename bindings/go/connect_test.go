package ticklease_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestAPasswordAndAPasswordFileAreRefusedTogether(t *testing.T) {
	_, err := ticklease.Connect(t.Context(), "memory://",
		ticklease.WithPassword("hunter2"), ticklease.WithPasswordFile(filepath.Join(t.TempDir(), "password")))
	is(t, err, ticklease.ErrInvalidArgument)
	contains(t, err.Error(), "not both")
}

func TestAPasswordIsInNoErrorAndNoPrintedOption(t *testing.T) {
	for _, password := range []string{"hunter2\x00", "hunter2\xff"} {
		option := ticklease.WithPassword(password)
		_, err := ticklease.Connect(t.Context(), "memory://", option)
		is(t, err, ticklease.ErrInvalidArgument)
		if shown := fmt.Sprintf("%v %v %#[2]v", err, option); strings.Contains(shown, "hunter2") {
			t.Fatal(shown)
		}
	}
}

func TestASchemaIsRefusedWithAURL(t *testing.T) {
	_, err := ticklease.Connect(t.Context(), "memory://", ticklease.WithSchema("jobs"))
	is(t, err, ticklease.ErrInvalidArgument)
	contains(t, err.Error(), "?schema=")
}

func TestALazyClientOpensItsStoreOnTheFirstCall(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ticks.db")
	client := kit.Must(ticklease.Connect(t.Context(), "sqlite://"+file, ticklease.WithLazy(true)))
	defer client.Close(t.Context())
	is(t, second(os.Stat(file)), os.ErrNotExist)
	acquire(t, client, "k")
	kit.Must(os.Stat(file))
}

func TestANilPoolIsRefused(t *testing.T) {
	is(t, second(ticklease.ConnectDB(t.Context(), nil)), ticklease.ErrInvalidArgument)
}

func TestOnlyAConnectTakesALibrary(t *testing.T) {
	_, err := inMemory().Connect(t, "a").Job("j", kit.Rarely, ticklease.WithLibrary("/opt/lib"))
	is(t, err, ticklease.ErrInvalidArgument)
	contains(t, err.Error(), "only Connect")
}
