package ticklease_test

import (
	"context"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func BenchmarkAcquireAndRelease(b *testing.B) {
	cycle := func(ctx context.Context, options ...ticklease.Option) func(*testing.B) {
		return func(b *testing.B) {
			client := kit.NewSpace().Connect(b, "a")
			b.ReportAllocs()
			for b.Loop() {
				lease, skip, err := client.TryAcquire(ctx, "k", options...)
				if lease == nil {
					b.Fatal(skip, err)
				}
				kit.Must(lease.Release(ctx))
			}
		}
	}
	b.Run("plain", cycle(context.Background()))
	b.Run("cancellable", cycle(b.Context()))
	b.Run("with a TTL", cycle(context.Background(), ticklease.WithTTL(time.Minute)))
}
