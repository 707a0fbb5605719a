package cli

import (
	"testing"

	"github.com/firn-id/firn/internal/test/testserver"
)

func TestUnsafeInTheURLCountsForLeafTable(t *testing.T) {
	server := testserver.StartWith(t, testserver.MySQL, testserver.Options{Settings: []string{"--innodb-flush-log-at-trx-commit=2"}})
	if _, err := server.Ask(`CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT, step INT,
		description VARCHAR(256), update_time TIMESTAMP) SELECT 'order' biz_tag, 4001 max_id, 2000 step`); err != nil {
		t.Fatal(err)
	}
	next := "next --tag order --leaf-table leaf_alloc --store " + server.URL()
	wantRun(t, next, 2, "unsafe=true")
	wantRun(t, next+"?unsafe=perhaps", 2, "unsafe")
	wantRun(t, next+"?unsafe=true", 0, "set innodb_flush_log_at_trx_commit=1")
}
