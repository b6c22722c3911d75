package fair_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/schedule/fair"
)

func ticket(tenant, batch string, second int) fair.Ticket {
	return fair.Ticket{Tenant: tenant, Batch: batch, Arrived: time.Unix(int64(second), 0)}
}

func drain[T comparable](q *fair.Queue[T]) (order []T) {
	for q.Len() > 0 {
		order = append(order, q.Pop())
	}
	return order
}

func TestOneItemDoesNotWaitForFiveHundred(t *testing.T) {
	for reason, single := range map[string]fair.Ticket{
		"Another tenant has its own turn.":                      ticket("b", "web", 250),
		"Another batch of the same tenant has its own turn.":    ticket("a", "db", 250),
		"What follows a burst does not wait for it to be done.": ticket("a", "web", 500),
	} {
		var q fair.Queue[int]
		for i := range 500 {
			q.Push(i, ticket("a", "web", i))
		}
		q.Pop()
		q.Push(-1, single)
		if at := slices.Index(drain(&q), -1); at < 0 || at > 1 {
			t.Errorf("%s It came at position %d.", reason, at)
		}
	}
}

func TestATenantGainsNothingByHavingManyBatches(t *testing.T) {
	var q fair.Queue[string]
	for i, name := range []string{"a1", "a2", "a3", "a4"} {
		q.Push(name, ticket("a", name, i))
	}
	for i, name := range []string{"b1", "b2", "b3"} {
		q.Push(name, ticket("b", "", i))
	}
	if diff := cmp.Diff([]string{"a1", "b1", "a2", "b3", "a3", "b2", "a4"}, drain(&q)); diff != "" {
		t.Error(diff)
	}
}

func TestNewArrivalsStarveNobody(t *testing.T) {
	var q fair.Queue[int]
	const waiting = 20
	for i := range waiting {
		q.Push(i, ticket("a", "", i))
	}
	for i := waiting; i < 3*waiting; i++ {
		q.Push(i, ticket("a", "", i))
		q.Pop()
	}
	if oldest := slices.Min(drain(&q)); oldest < waiting {
		t.Errorf("item %d still waited after twice as many turns as there were items", oldest)
	}
}

func TestEachItemComesOutOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q fair.Queue[int]
	waiting := map[int]bool{}
	for step := range 20_000 {
		switch item := random.IntN(50); {
		case step%4 == 0 && q.Len() > 0:
			if item = q.Pop(); !waiting[item] {
				t.Fatalf("step %d: %d came out, but was not waiting", step, item)
			}
			delete(waiting, item)
		case step%4 == 1:
			if q.Remove(item) != waiting[item] {
				t.Fatalf("step %d: Remove is wrong about %d", step, item)
			}
			delete(waiting, item)
		default:
			q.Push(item, ticket(fmt.Sprint(random.IntN(3)), fmt.Sprint(random.IntN(3)), random.IntN(5)))
			waiting[item] = true
		}
		if q.Len() != len(waiting) {
			t.Fatalf("step %d: the length is %d, want %d", step, q.Len(), len(waiting))
		}
	}
}
