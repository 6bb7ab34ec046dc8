package pool

import (
	"context"
	"net"
	"sync/atomic"

	kit "ticklease/internal/testkit"
)

// proxy stands between a service and its server until the test ends.
type proxy struct {
	// isSilent makes it drop what either side sends.
	isSilent atomic.Bool
	dropped  atomic.Int32
	// roundTrips counts the times that the server spoke after a client had.
	roundTrips atomic.Int32
}

func (s *service) throughProxy() *proxy {
	p, server := new(proxy), s.url.Host
	listener := kit.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.url.Host = listener.Addr().String()
	context.AfterFunc(s.Context(), func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := kit.Must(net.Dial("tcp", server))
			context.AfterFunc(s.Context(), func() { _ = near.Close() })
			var isAsked atomic.Bool
			go p.forward(near, far, func() { isAsked.Store(true) })
			go p.forward(far, near, func() {
				if isAsked.Swap(false) {
					p.roundTrips.Add(1)
				}
			})
		}
	}()
	return p
}

func (p *proxy) forward(from, to net.Conn, before func()) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		length, err := from.Read(buffer)
		if err != nil {
			return
		}
		if p.isSilent.Load() {
			p.dropped.Add(1)
			continue
		}
		before()
		_, _ = to.Write(buffer[:length])
	}
}
