package sqlkv

import (
	"context"
	"database/sql"
	"strings"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

// Refuse returns a refusal of the form "cause: remedy", which no option waives. An
// operator's report gets it as a finding too.
func Refuse(a *remote.Audit, topic checkup.Topic, refusal error) error {
	if a.Thorough() {
		cause, remedy, _ := strings.Cut(refusal.Error(), ": ")
		a.Risk(topic, cause, remedy)
	}
	return refusal
}

// StampedBy returns the history that the table was last seen on, or "" if it does not say.
func (t *Table) StampedBy(ctx context.Context, conn *sql.Conn) (string, error) {
	seen, err := t.lookOn(ctx, conn, HistoryKey)
	if err != nil && t.dialect.Classify(err) != NoTable && t.dialect.Classify(err) != Denied {
		return "", err
	}
	has, _ := t.parse(seen.row) // a claim reports the damage
	return has.Name, nil
}

// Rights are what the user may do with the table, or could once it has been created.
type Rights struct {
	Missing                        bool
	Create, Select, Insert, Update bool
}

// DescribeRights tells an operator whether the rights will do.
func (t *Table) DescribeRights(r Rights, a *remote.Audit) {
	var lacking []string
	for i, has := range []bool{r.Select, r.Insert, r.Update} {
		if !has {
			lacking = append(lacking, []string{"SELECT", "INSERT", "UPDATE"}[i])
		}
	}
	switch list := strings.Join(lacking, ", "); {
	case r.Missing && !r.Create:
		a.Risk(checkup.Privileges, "the table "+t.Name+" is missing, and this user may not create it", t.setUp())
	case list != "":
		a.Risk(checkup.Privileges, "this user lacks "+list+" on the table "+t.Name, "grant this user "+list+" on "+t.Name)
	case r.Missing:
		a.OK(checkup.Privileges, "the table "+t.Name+" is missing, and this user may create and use it")
	default:
		a.OK(checkup.Privileges, "this user may select, insert and update in the table "+t.Name)
	}
}

// setUp is the remedy for a user who may not create or read the table.
func (t *Table) setUp() string {
	return "have an administrator run " + t.SQL(t.dialect.Schema) + "; and grant this user SELECT, INSERT and UPDATE on " + t.Name
}
