package chart

import (
	"bytes"
	"image/color"
	"os"
	"regexp"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// write draws on white, so that a plot can be read on a dark page too.
func write(path string, height vg.Length, paint func(draw.Canvas)) error {
	const border = 8
	svg := vgsvg.New(width, height+2*border)
	c := draw.New(svg)
	c.SetColor(color.White)
	c.Fill(c.Path())
	paint(draw.Crop(c, border, -border, border, -border))

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return err
	}
	return os.WriteFile(path, fontStyle.ReplaceAll(out.Bytes(), []byte("font-family:Liberation Sans,Arial,sans-serif;")), 0o666)
}

// fontStyle matches a font that few browsers have, and the defaults that follow
// it on every label. Arial has the same widths.
var fontStyle = regexp.MustCompile(`font-family:Liberation Sans;(font-\w+:(normal|none);)*`)
