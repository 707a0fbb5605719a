package mysqlurl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/mysqlrole"
)

// Each step is a host, a or b, and its role. "+" wants it admitted and "-" refused;
// "?" is an answer to a survey.
func TestChoice(t *testing.T) {
	roles := map[string]mysqlrole.Role{
		"writer": {}, "readonly": {ReadOnly: true}, "replica": {HasSource: true}, "promoted": {Promoted: true},
		"peer": {Peer: true}, "same": {Server: "a"}, "active": {HasSource: true, Stamped: true},
	}
	for name, steps := range map[string]string{
		"a second writer":                 "+a:writer -b:writer +a:writer",
		"a writer seen beside":            "+a:writer ?b:writer -b:writer",
		"a replica that takes writes":     "-b:replica +a:writer -b:replica",
		"a standby is promoted":           "+a:writer ?b:readonly +b:writer",
		"a promotion that shows":          "+a:writer +b:promoted",
		"the old primary comes back":      "+a:promoted +b:promoted -a:promoted -a:writer",
		"there and back":                  "+a:writer +b:promoted ?a:readonly +a:writer",
		"the primary steps down":          "+a:writer -a:readonly +b:writer",
		"a standby has lost read_only":    "+a:writer ?b:readonly ?b:writer ?b:writer -b:writer",
		"a survey within a failover":      "+a:writer ?b:readonly ?b:writer +b:writer",
		"two that copy each other":        "?b:readonly +a:replica",
		"the passive one is down":         "+a:active +a:active -b:replica",
		"the old active one comes back":   "+b:writer -a:active",
		"Galera":                          "+a:peer +b:peer +a:peer",
		"two proxies to the same primary": "+a:writer +b:same +a:writer",
	} {
		c := choice{hosts: make([]known, 2), current: none}
		for n, step := range strings.Fields(steps) {
			host, role := int(step[1]-'a'), roles[step[3:]]
			if role.Server == "" {
				role.Server = fmt.Sprintf("%c", step[1])
			}
			if step[0] == '?' {
				c.surveyed(host, 1-host, role)
			} else if err := c.admit(host, role); (err == nil) != (step[0] == '+') {
				t.Errorf("%s: step %d, %s: %v", name, n+1, step, err)
			}
		}
	}
}
