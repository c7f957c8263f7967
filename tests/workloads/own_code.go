// Nearly all of its time is in Go's library and runtime, which two functions call.
package main

import (
	"fmt"
	"sort"
)

var sink int

//go:noinline
func sorts(seed int) {
	numbers := make([]int, 20000)
	for i := range numbers {
		numbers[i] = (i ^ seed) * 2654435761 % 1000003
	}
	sort.Ints(numbers)
	sink = numbers[1]
}

//go:noinline
func prints(seed int) {
	seen := map[string]int{}
	for i := 1; i < 8000; i++ {
		seen[fmt.Sprint(float64(seed)/float64(i))] = i
	}
	sink = len(seen)
}

func main() {
	for seed := 1; seed < 30; seed++ {
		sorts(seed)
		prints(seed)
	}
}
