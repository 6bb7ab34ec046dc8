// Package ticklease runs a periodic job once per tick across replicas, using the database that a
// service already has. It also has leases with fences, leader election and a sweeper.
//
// [Connect] once, make a [Job], and call [Job.TryRun] from your own ticker, or [Job.Run] for the
// loop. The work's context is cancelled if the lease is lost, and [context.Cause] says why.
// [ConnectDB] uses the service's own pool in place of a URL.
//
// A job with [WithCatchUp] also runs the ticks that it missed. [Job.History] says what ran,
// [Job.Trigger] asks for a run, and [Tick.HandOver] passes one to another replica. In a test,
// [Client.Advance] moves the time.
//
// Contention is not an error: a try that does not win returns a [Skip]. The package's errors are
// of type [*Error], and [errors.Is] matches them against a [Kind] such as [ErrLeaseLost].
//
// Everything is safe for concurrent use. Any number of goroutines can wait for keys and ticks on a
// few threads.
//
// # Cleaning up
//
// Calls that end something (Close, Stop, Remove, Release, Finish and Abandon) do their work even if
// their context is already done, so they can be deferred with the context that a signal cancels. If
// the context ends during such a call, the call returns and its work goes on in the background.
//
// # Building
//
// The package wraps a C library. Without cgo it builds for any platform, and [Connect] loads the
// library; [WithLibrary] says from where. The module that "go get" fetches does the same with cgo.
// That of a checkout then links the library, which it finds with pkg-config, unless the build has
// the tag ticklease_purego. In both, the tag ticklease_static links the static library.
package ticklease
