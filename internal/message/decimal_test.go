package message

import "testing"

func TestACopysMisreadDecimalIsCorrected(t *testing.T) {
	copied := &Message{Properties: map[string]any{
		RetryProperty: `{"version":1,"key":"k","attempts":1,"copies":1,"numbers":["price"]}`, "price": "1250e-4610", "code": "1250e-4610",
	}}
	retry, err := ReadRetry(copied)
	if got := retry.Original(copied).Properties; err != nil || got["price"] != 12.5 || got["code"] != "1250e-4610" {
		t.Errorf("got %v, %v", got, err)
	}
}
