package check

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sbfunc/sbfunc/internal/tool/infra"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

// Check runs without Bicep, so it models the template. .ci/bicep holds the template to the same file.
func TestTheModelAgreesWithTheTemplate(t *testing.T) {
	var shared struct {
		Parameters           infra.Parameters
		Written              struct{ Queues, Topics, Subscriptions []infra.Entry }
		ListensOn, MaySendTo []string
	}
	if err := json.Unmarshal([]byte(shipped("tests/infra/shared.json")), &shared); err != nil {
		t.Fatal(err)
	}
	want := template{file: azure, entities: namespace{}, ownsNamespace: true}
	for k, entries := range map[kind][]infra.Entry{queue: shared.Written.Queues, topic: shared.Written.Topics, subscription: shared.Written.Subscriptions} {
		for _, e := range entries {
			want.add(e, k, localbus.Queue{})
		}
	}

	got := newTemplate(azure, shared.Parameters)

	maps.DeleteFunc(got.entities, func(_ string, e entity) bool { return e.foreign })
	if diff := cmp.Diff(want.entities, got.entities, cmp.AllowUnexported(entity{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("entities:\n%s", diff)
	}
	if diff := cmp.Diff(shared.ListensOn, granted(got.listens)); diff != "" {
		t.Errorf("the right to receive:\n%s", diff)
	}
	if diff := cmp.Diff(shared.MaySendTo, granted(got.sends)); diff != "" {
		t.Errorf("the right to send:\n%s", diff)
	}
}

func granted(rights map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rights)), func(name string) bool { return !rights[name] })
}
