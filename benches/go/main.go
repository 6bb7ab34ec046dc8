// The Go worker. benches/driver/worker.py describes the protocol.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

func main() {
	if len(os.Args) != 3 || contenders[os.Args[1]] == nil {
		log.Fatal("usage: worker ticklease|ticklease-pin|redsync|etcd URL")
	}
	client, err := contenders[os.Args[1]](os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("{}")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var callers int
		var seconds float64
		if _, err := fmt.Sscanf(lines.Text(), "cycle %d %g", &callers, &seconds); err != nil {
			log.Fatal("the only command is: cycle CALLERS SECONDS")
		}
		measure(client, callers, time.Duration(seconds*float64(time.Second)))
	}
}

func measure(client contender, callers int, length time.Duration) {
	var total atomic.Int64
	var group sync.WaitGroup
	start := time.Now()
	for n := range callers {
		group.Go(func() {
			cycle, cycles := client(fmt.Sprintf("key-%d", n)), int64(0)
			for ; time.Since(start) < length; cycles++ {
				if err := cycle(); err != nil {
					log.Fatal(err)
				}
			}
			total.Add(cycles)
		})
	}
	group.Wait()
	fmt.Printf("{\"cycles\": %d, \"seconds\": %g}\n", total.Load(), time.Since(start).Seconds())
}
