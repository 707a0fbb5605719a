package layout

// A Preset is a layout with a name.
type Preset struct{ Name, Spec string }

// Presets lists the layouts that other systems use, the default first.
//
// tsid follows Tsid.java and the README of github.com/f4b6a3/tsid-creator, with 1,024
// nodes. yitter follows SnowWorkerM1.go and IdGeneratorOptions.cs in
// github.com/yitter/IdGenerator, which sets no width for the time: the preset ends where
// IDs outgrow a JavaScript number, and "yitter,time=51" goes on to the sign bit.
// shardingsphere follows SnowflakeKeyGenerateAlgorithm.java in
// github.com/apache/shardingsphere, on a JVM in UTC or with its pull request 38932.
var Presets = []Preset{
	{"twitter", "time=41,worker=10,seq=12,tick=1ms,epoch=1288834974657"},
	{"discord", "time=42,worker=5,process=5,seq=12,tick=1ms,epoch=1420070400000"},
	{"sonyflake", "time=39,seq=8,worker=16,tick=10ms,epoch=1409529600000"},
	{"baidu", "time=28,worker=22,seq=13,tick=1s,epoch=1463673600000"},
	{"instagram", "time=41,worker=13,seq=10,tick=1ms,epoch=1314220021721"},
	{"mastodon", "time=48,seq=16,tick=1ms,epoch=0"},
	{"cosid", "time=41,worker=10,seq=12,tick=1ms,epoch=1577203200000"},
	{"js", "time=41,worker=3,seq=9,tick=1ms,epoch=1577203200000"},
	{"tsid", "time=42,worker=10,seq=12,tick=1ms,epoch=1577836800000"},
	{"yitter", "time=41,worker=6,seq=6,tick=1ms,epoch=1582136402000"},
	{"shardingsphere", "time=41,worker=10,seq=12,tick=1ms,epoch=1477958400000"},
}

// Default is the twitter preset.
var Default = mustParse("")
