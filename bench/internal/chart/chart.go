// Package chart draws the report's plots as small SVG files.
package chart

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const width = 540 // points

// A Series is a named run of values.
type Series struct {
	Name   string
	Values []float64
	// At, if set, places the values of a line in place of its Axis.
	At []float64
	// Dashed sets a line apart as somebody else's.
	Dashed bool
}

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.Color{
	color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0xe6, 0x9f, 0x00, 0xff},
	color.RGBA{0x00, 0x9e, 0x73, 0xff}, color.RGBA{0xcc, 0x79, 0xa7, 0xff},
	color.RGBA{0xd5, 0x5e, 0x00, 0xff}, color.RGBA{0x56, 0xb4, 0xe9, 0xff},
	color.Black,
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Title.TextStyle.Font = sans(12)
	p.Title.Padding = 8
	for _, style := range []*text.Style{
		&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle,
	} {
		style.Font = sans(10)
	}
	p.X.Tick.Marker = plot.TickerFunc(linearTicks)
	p.Legend.Top, p.Legend.Left = true, true
	p.Legend.Padding = 3
	return p
}

// Number formats v with three significant digits, and never with an exponent.
func Number(v float64) string {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(v))))), 64)
}

// Bars writes a row for each name, with a labelled bar for each series.
func Bars(path, title, unit string, names []string, series []Series) error {
	const thickness = 9
	p := newPlot(title, unit, "")
	var longest float64
	for i, s := range series {
		values := slices.Clone(s.Values)
		slices.Reverse(values) // the first row goes on top
		bars, err := plotter.NewBarChart(plotter.Values(values), thickness)
		if err != nil {
			return err
		}
		bars.Horizontal = true
		bars.Color = palette[i%len(palette)]
		bars.LineStyle.Width = 0
		bars.Offset = thickness * (vg.Length(len(series)-1)/2 - vg.Length(i))

		var ends plotter.XYLabels
		for row, v := range values {
			ends.XYs = append(ends.XYs, plotter.XY{X: v, Y: float64(row)})
			ends.Labels = append(ends.Labels, Number(v))
			longest = max(longest, v)
		}
		labels, err := plotter.NewLabels(ends)
		if err != nil {
			return err
		}
		labels.Offset = vg.Point{X: 3, Y: bars.Offset - 3}
		for j := range labels.TextStyle {
			labels.TextStyle[j].Font = sans(8)
		}
		p.Add(bars, labels)
		if len(series) > 1 {
			p.Legend.Add(s.Name, bars)
		}
	}
	rows := slices.Clone(names)
	slices.Reverse(rows)
	p.NominalY(rows...)
	p.X.Max = longest * 1.1
	p.Y.Padding = 14 // in case the viewer's font is wider
	p.Legend.XOffs = width - 200
	return write(path, vg.Length(70+len(names)*(thickness*len(series)+6)), p.Draw)
}

// An Axis places the values of each series along a plot.
type Axis struct {
	Label string
	At    []float64
	// Names, if there are any, replace the numbers at those places.
	Names []string
}

// Lines writes a line for each series, on a logarithmic scale.
func Lines(path, title, unit string, x Axis, series []Series) error {
	p := newPlot(title, x.Label, unit)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{0xdd}
	p.Add(grid)
	used := map[bool]int{} // colours, by Dashed
	for _, s := range series {
		if s.At == nil {
			s.At = x.At
		}
		points := make(plotter.XYs, len(s.Values))
		for i, v := range s.Values {
			points[i] = plotter.XY{X: s.At[i], Y: max(v, 0.01)}
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return err
		}
		line.Width, line.Color = 1.5, palette[used[s.Dashed]%len(palette)]
		used[s.Dashed]++
		if s.Dashed {
			line.Dashes = []vg.Length{4, 2}
		}
		p.Add(line)
		p.Legend.Add(s.Name, line)
	}
	if x.Names != nil {
		var ticks plot.ConstantTicks
		for i, name := range x.Names {
			ticks = append(ticks, plot.Tick{Value: x.At[i], Label: name})
		}
		p.X.Tick.Marker = ticks
	}
	p.Y.Min, p.Y.Max = p.Y.Min/1.3, p.Y.Max*1.3
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)

	// The legend gets a margin of its own, clear of the lines.
	legend := p.Legend
	legend.XOffs, legend.YOffs = 12, -24
	p.Legend = plot.NewLegend()
	return write(path, 300, func(c draw.Canvas) {
		const margin = 110
		p.Draw(draw.Crop(c, 0, -margin, 0, 0))
		legend.Draw(draw.Crop(c, c.Size().X-margin, 0, 0, 0))
	})
}

// linearTicks marks up to eight multiples of a round step.
func linearTicks(low, high float64) (ticks []plot.Tick) {
	span := high - low
	step := logTicks(span/8, span)[0].Value
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'g', 6, 64)})
	}
	return ticks
}

// logTicks marks 1, 2 and 5 times each power of ten.
func logTicks(low, high float64) (ticks []plot.Tick) {
	for e := int(math.Floor(math.Log10(low))); math.Pow10(e) <= high; e++ {
		for _, m := range []float64{1, 2, 5} {
			if v := m * math.Pow10(e); low <= v && v <= high {
				ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', max(0, -e), 64)})
			}
		}
	}
	return ticks
}
