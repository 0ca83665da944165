// Go's side of ../timers.c: set and stop one timer while 1,000 others are pending.
package main

import (
	"fmt"
	"math/rand"
	"time"
)

func someTime() time.Duration {
	return time.Hour + time.Duration(rand.Int63n(int64(time.Hour)))
}

func main() {
	const count = 1000000
	for i := 0; i < 1000; i++ {
		time.AfterFunc(someTime(), func() {})
	}
	timer := time.AfterFunc(someTime(), func() {})
	began := time.Now()
	for i := 0; i < count; i++ {
		timer.Reset(someTime())
		timer.Stop()
	}
	fmt.Println("timer/go", float64(time.Since(began))/count, "ns")
}
