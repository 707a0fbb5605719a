package firn_test

import (
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/firn-id/firn"
)

func ExampleID_json() {
	var order struct {
		ID firn.ID `json:"id"`
	}
	if err := json.Unmarshal([]byte(`{"id": 1541815603606036481}`), &order); err != nil {
		log.Fatal(err)
	}
	data, _ := json.Marshal(order)
	fmt.Println(string(data))
	// Output: {"id":"1541815603606036481"}
}

func ExampleEncoding() {
	fmt.Println(firn.Crockford.Format(1541815603606036480))
	fmt.Println(firn.Crockford.Parse("lasd-13xh-1f8oo"))
	// Output:
	// 1ASD13XH1F800
	// 1541815603606036480 <nil>
}

func ExampleLayout_Decode() {
	discord, err := firn.ParseLayout("discord")
	if err != nil {
		log.Fatal(err)
	}
	p := discord.Decode(175928847299117063)
	fmt.Println(p.Time, p.Fields, p.Sequence)
	// Output: 2016-04-30 11:18:25.796 +0000 UTC map[process:0 worker:1] 7
}

func ExampleLayout_Compose() {
	created := time.Date(2019, 2, 20, 14, 40, 26, 837e6, time.UTC)
	fmt.Println(firn.Layout{}.Compose(firn.Parts{Time: created, Worker: 333}))
	// Output: 1098230906194546688 <nil>
}

func ExampleLayout_Range() {
	january := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	first, last, err := firn.Layout{}.Range(january, january.AddDate(0, 1, 0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("WHERE id BETWEEN", first, "AND", last)
	// Output: WHERE id BETWEEN 1741610183685046272 AND 1752844207518646271
}

func ExampleLayout_Attr() {
	logger := slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{
		ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
			if groups == nil && (a.Key == slog.TimeKey || a.Key == slog.LevelKey) {
				return slog.Attr{} // for a short, steady output
			}
			return a
		},
	}))
	id := firn.ID(1541815603606036480)
	split, _ := firn.ParseLayout("time=41,datacenter=5,machine=5,seq=12")
	logger.Info("paid", "order", id)
	logger.Info("paid", firn.Layout{}.Attr("order", id))
	logger.Info("paid", split.Attr("order", id))
	// Output:
	// {"msg":"paid","order":"1541815603606036480"}
	// {"msg":"paid","order":{"id":"1541815603606036480","time":"2022-06-28T16:07:40.105Z","worker":378,"seq":0}}
	// {"msg":"paid","order":{"id":"1541815603606036480","time":"2022-06-28T16:07:40.105Z","worker":378,"seq":0,"fields":{"datacenter":11,"machine":26}}}
}
