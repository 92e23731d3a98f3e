package exactjson

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

func TestALongListTakesLittleMoreThanItsOwnSize(t *testing.T) {
	const items = 200_000
	data := []byte(`{"a": [` + strings.Repeat("0, ", items-1) + `0], "b": 1}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	value, err := Parse(data)
	runtime.ReadMemStats(&after)
	if err != nil || len(value.Get("a").Items) != items || value.Get("b").Text != "1" {
		t.Fatalf("read %d items, with %v", len(value.Get("a").Items), err)
	}
	if took, size := after.TotalAlloc-before.TotalAlloc, items*uint64(unsafe.Sizeof(value)); took > size*3/2 {
		t.Errorf("a list of %d bytes took %d", size, took)
	}
}

func TestALongObjectIsReadWholeOrRefused(t *testing.T) {
	var members strings.Builder
	for n := range long + 1 {
		fmt.Fprintf(&members, `"%d":[%[1]d],`, n)
	}
	whole := "{" + members.String() + `"z":0}`
	if value, err := Parse([]byte(whole)); err != nil || value.String() != whole {
		t.Errorf("it is not read as it was written: %v", err)
	}
	for _, end := range []string{``, `"0":0}`, `]`} {
		if _, err := Parse([]byte("{" + members.String() + end)); err == nil {
			t.Errorf("it may end in %q", end)
		}
	}
}

func TestSortedOrdersObjectsAndNotLists(t *testing.T) {
	const written = `{"b":[2,{"y":1,"x":null},1],"a":"t"}`
	value, err := Parse([]byte(written))
	if got := value.Sorted(); err != nil || got != `{"a":"t","b":[2,{"x":null,"y":1},1]}` || value.String() != written {
		t.Errorf("sorted, %s is %s (%v)", value, got, err)
	}
}
