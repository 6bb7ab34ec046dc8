package ticklease_test

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func BenchmarkAcquireAndRelease(b *testing.B) {
	cycle := func(ctx context.Context, callers int, options ...ticklease.Option) func(*testing.B) {
		return func(b *testing.B) {
			client, crossings := kit.NewSpace().Connect(b, "a"), runtime.NumCgoCall()
			var cycles atomic.Int64
			var ended []<-chan error
			b.ReportAllocs()
			b.ResetTimer()
			for caller := range callers {
				ended = append(ended, kit.Go(func() error {
					for key := fmt.Sprint(caller); cycles.Add(1) <= int64(b.N); {
						lease, skip, err := client.TryAcquire(ctx, key, options...)
						if lease == nil {
							return fmt.Errorf("no grant: %v, %v", skip, err)
						}
						kit.Must(lease.Release(ctx))
					}
					return nil
				}))
			}
			for _, result := range ended {
				kit.Check(b, <-result)
			}
			b.ReportMetric(float64(runtime.NumCgoCall()-crossings)/float64(b.N), "cgo-calls/op")
		}
	}
	b.Run("plain", cycle(context.Background(), 1))
	b.Run("cancellable", cycle(b.Context(), 1))
	b.Run("with a TTL", cycle(context.Background(), 1, ticklease.WithTTL(time.Minute)))
	b.Run("64 callers", cycle(context.Background(), 64))
	b.Run("64 cancellable callers", cycle(b.Context(), 64))
}
