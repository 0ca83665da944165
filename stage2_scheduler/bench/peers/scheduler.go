// Go's side of ../scheduler.c: the same loops. Run it on one core, or with any argument on two.
package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

var quotient = 1.0

func yields(count int, divide bool) {
	done := make(chan bool)
	often := func() {
		for i := 0; i < count/2; i++ {
			runtime.Gosched()
		}
	}
	go func() {
		if divide {
			quotient /= 3
		}
		often()
		done <- true
	}()
	often()
	<-done
}

func nothing() {}

func spawns(count int) {
	for i := 1; i <= count; i++ {
		go nothing()
		if i%100 == 0 {
			runtime.Gosched()
		}
	}
}

// Left to itself, Go moves two goroutines that talk to each other onto one thread. With `apart`,
// each is locked to a thread of its own, as the two fibers are pinned.
func roundTrips(count int, apart bool) {
	there, back := make(chan int), make(chan int)
	if apart {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	go func() {
		if apart {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
		}
		for i := 0; i < count; i++ {
			back <- <-there
		}
	}()
	for i := 0; i < count; i++ {
		there <- i
		<-back
	}
}

func measure(name string, count int, body func(int)) {
	body(count)
	began := time.Now()
	body(count)
	fmt.Println(name, float64(time.Since(began))/float64(count), "ns")
}

func main() {
	if len(os.Args) > 1 {
		measure("channel-two-workers/go", 2000, func(n int) { roundTrips(n, true) })
		measure("channel-two-workers/go-unpinned", 100000, func(n int) { roundTrips(n, false) })
		return
	}
	measure("yield/go", 100000, func(n int) { yields(n, false) })
	measure("yield-after-division/go", 100000, func(n int) { yields(n, true) })
	measure("spawn/go", 100000, spawns)
	measure("channel/go", 100000, func(n int) { roundTrips(n, false) })
}
