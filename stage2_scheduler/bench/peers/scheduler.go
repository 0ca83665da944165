// Go's side of ../scheduler.c: the same three loops. Run it on one core.
package main

import (
	"fmt"
	"runtime"
	"time"
)

func yields(count int) {
	done := make(chan bool)
	often := func() {
		for i := 0; i < count/2; i++ {
			runtime.Gosched()
		}
	}
	go func() { often(); done <- true }()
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

func roundTrips(count int) {
	there, back := make(chan int), make(chan int)
	go func() {
		for i := 0; i < count; i++ {
			back <- <-there
		}
	}()
	for i := 0; i < count; i++ {
		there <- i
		<-back
	}
}

func measure(name string, body func(int)) {
	const count = 100000
	body(count)
	began := time.Now()
	body(count)
	fmt.Println(name, float64(time.Since(began))/count, "ns")
}

func main() {
	measure("yield/go", yields)
	measure("spawn/go", spawns)
	measure("channel/go", roundTrips)
}
