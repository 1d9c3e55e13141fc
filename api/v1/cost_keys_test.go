package v1

import "testing"

func TestParseNodeCost(t *testing.T) {
	for text, want := range map[string]float64{"0.02/hour": 0.02, "$2/hour": 2, "365/month": 0.5, "0/month": 0} {
		if got, err := ParseNodeCost(text); err != nil || got != want {
			t.Errorf("%q is %v an hour, with error %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "15", "-1/hour", "NaN/hour", "1e300/hour", "15/year", "1,5/month", "15/month\n", "9999999/month"} {
		if got, err := ParseNodeCost(text); err == nil {
			t.Errorf("%q is accepted as %v", text, got)
		}
	}
}

func FuzzParseNodeCost(f *testing.F) {
	f.Add("$15.50/month")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseNodeCost(text); !(got >= 0 && got <= 1e6) || err != nil && got != 0 {
			t.Errorf("%q is %v, with error %v", text, got, err)
		}
	})
}
