package e2e

import (
	"strings"
	"testing"
)

func TestCounterSettings(t *testing.T) {
	for setting, next := range map[string]string{"FIRN_COUNTER_MAX_STEP=50": `"next":"51"`, "FIRN_COUNTER_RESERVE=-1s": `"next":"2"`} {
		b := newFirn(t, setting)
		mustGet(t, serve(t, b), "/v1/tags/order/ids")
		if list := run(t, b, "tags", "list", "--json"); !strings.Contains(list, next) {
			t.Errorf("with %s one number left %s; want %s", setting, list, next)
		}
	}
	for flag, want := range map[string]string{"--counter-reserve=0": "cannot be 0", "--counter-reserve=25h": "at most 24h", "--counter-max-step=-1": "use 1 to"} {
		if out, err := newFirn(t).Run("serve", "--listen", "127.0.0.1:0", flag); err == nil || !strings.Contains(out+err.Error(), want) {
			t.Errorf("%s gave %q, %v; want %q", flag, out, err, want)
		}
	}
}
