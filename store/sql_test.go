package store

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/firn-id/firn/store/internal/storeurl"
)

func parsePostgres(t *testing.T, url string) *pgx.ConnConfig {
	t.Helper()
	u, err := storeurl.Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	config, err := postgresConfig(u)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return config
}

func TestEachPostgresHostHasItsOwnPort(t *testing.T) {
	t.Setenv("PGPORT", "7")
	t.Setenv("PGSSLMODE", "disable") // or each host is listed twice
	for _, c := range []struct{ url, want string }{
		{"postgres://u:p@a,b:2/db", "a 5432, b 2"},
		{"postgres://a:1,b,c:3/db", "a 1, b 5432, c 3"},
		{"postgres://a:1,b/db", "a 1, b 5432"},
		{"postgres://a,b/db", "a 7, b 7"},
		{"postgres://a,b:2/db?port=9", "a 9, b 9"},
		{"postgres://[::1]:1,[::2]/db", "::1 1, ::2 5432"},
	} {
		config := parsePostgres(t, c.url)
		got := fmt.Sprint(config.Host, " ", config.Port)
		for _, next := range config.Fallbacks {
			got += fmt.Sprint(", ", next.Host, " ", next.Port)
		}
		if got != c.want || config.Database != "db" || config.ValidateConnect == nil {
			t.Errorf("%s leads to the database %q on %s, want db on the first of %s that takes writes", c.url, config.Database, got, c.want)
		}
	}
}

func TestPGOPTIONSCountsUnlessTheURLHasOptions(t *testing.T) {
	t.Setenv("PGOPTIONS", "-c search_path=ids")
	for url, want := range map[string]string{
		"postgres://h/db":                      "-c search_path=ids",
		"postgres://h/db?options=-cgeqo%3Doff": "-cgeqo=off",
	} {
		if got := parsePostgres(t, url).RuntimeParams["options"]; got != want {
			t.Errorf("%s has the options %q, want %q", url, got, want)
		}
	}
}

func TestVariablesThatRestrictAConnectionAreHonouredOrRefused(t *testing.T) {
	for _, c := range []struct{ variable, value, field string }{
		{"PGREQUIREAUTH", "scram-sha-256", "RequireAuth"},
		{"PGCHANNELBINDING", "require", "ChannelBinding"},
		{"PGREQUIRESSL", "1", ""},
		{"PGGSSENCMODE", "require", ""},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			const url = "postgres://h/db"
			if _, known := reflect.TypeFor[pgx.ConnConfig]().FieldByName(c.field); known {
				if got := reflect.ValueOf(*parsePostgres(t, url)).FieldByName(c.field).String(); got != c.value {
					t.Errorf("the driver has %q", got)
				}
			} else if _, err := OpenLazy(url); !errors.Is(err, ErrBadURL) || !strings.Contains(err.Error(), c.variable) {
				t.Errorf("got %v, want a refusal that names the variable", err)
			}
		})
	}
	t.Setenv("PGCHANNELBINDING", "prefer")
	t.Setenv("PGREQUIRESSL", "0")
	t.Setenv("PGGSSENCMODE", "disable")
	parsePostgres(t, "postgres://h/db")
}
