// Go's side of ../timers.c: add and stop one timer while 1,000 others are pending.
package main

import (
	"fmt"
	"math/rand"
	"time"
)

var delays [200000]time.Duration

func someDelay() time.Duration {
	return time.Hour + time.Duration(rand.Int63n(int64(time.Hour)))
}

func never() {}

func newTimers() {
	for _, delay := range delays[:] {
		time.AfterFunc(delay, never).Stop()
	}
}

func oneTimer() {
	timer := time.AfterFunc(time.Hour, never)
	for _, delay := range delays[:] {
		timer.Reset(delay)
		timer.Stop()
	}
}

func measure(name string, body func()) {
	body()
	began := time.Now()
	body()
	fmt.Println(name, float64(time.Since(began))/float64(len(delays)), "ns")
}

func main() {
	for i := range delays {
		delays[i] = someDelay()
	}
	for i := 0; i < 1000; i++ {
		time.AfterFunc(someDelay(), never)
	}
	measure("timer-reused/go", oneTimer)
	measure("timer/go", newTimers)
}
