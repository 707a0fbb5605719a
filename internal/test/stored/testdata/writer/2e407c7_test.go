package stored

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment"
)

func init() { encodings = append(encodings, firn.Base62, firn.Hex) }

func TestShards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config(t, connect(t), releasedWorker)
		cfg.Namespace, cfg.MustExist, cfg.Layout = "sharded", false, parseLayout(t, shardedSpec)
		cfg.Journal = filepath.Join(*to, "journal")
		node := start(t, cfg)
		check(t, node.Fill(make([]firn.ID, 9)))
		check(t, node.Close())
	})
}

func TestFormats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := openSet(t, connect(t), "formats")
		for tag, pattern := range formats {
			check(t, set.Create(t.Context(), segment.Tag{Name: tag}))
			check(t, set.SetFormat(t.Context(), tag, pattern, "America/New_York"))
			d, err := set.Dated(t.Context(), tag)
			check(t, err)
			check(t, d.Fill(make([]string, 3)))
		}
		synctest.Wait()
		check(t, set.Close())
	})
}

func TestLayouts(t *testing.T) {
	var lines []string
	for _, spec := range []string{"twitter", "sonyflake", "twitter,epoch=2020-01-01", layoutSpec, shardedSpec} {
		layout, id := parseLayout(t, spec), firn.ID(1541815603606036480)
		line, err := json.Marshal(map[string]any{"Layout": layout, "ID": id, "Parts": layout.Decode(id)})
		check(t, err)
		lines = append(lines, string(line))
	}
	writeLines(t, "layouts.jsonl", lines)
}
