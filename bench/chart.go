package main

import (
	"bytes"
	"fmt"
	"math"
)

// chart draws each comparison with a peer as a bar on a logarithmic scale, in SVG.
func (r report) chart() []byte {
	const width, labels, rowHeight, perDecade, margin = 760, 330, 26, 190, 24
	var rows []comparisonRow
	for _, c := range r.Comparisons {
		if c.Peer.Engine != oneNode.name {
			rows = append(rows, c)
		}
	}
	x := func(ratio float64) float64 { return labels + perDecade*math.Log10(ratio) }
	bottom := margin + rowHeight*len(rows)

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2933">`+"\n", width, bottom+2*margin)
	fmt.Fprintln(&svg, `<title>How many times as fast Perdure was as each peer</title><rect width="100%" height="100%" fill="#fff"/>`)
	for _, ratio := range []float64{1, 2, 5, 10, 20, 50, 100} {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#d9dee3"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]g×</text>`+"\n", x(ratio), margin, bottom, bottom+18, ratio)
	}
	for i, c := range rows {
		top := margin + rowHeight*i
		fmt.Fprintf(&svg, `<text x="12" y="%d">%s</text><text x="96" y="%[1]d">against %[3]s</text>`, top+17, c.Workload, c.Peer.Engine)
		fmt.Fprintf(&svg, `<rect x="%.0f" y="%d" width="%.0f" height="16" fill="#2f6fde"/>`, min(x(c.Ratio), labels), top+5, math.Abs(x(c.Ratio)-labels))
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d">%s</text>`+"\n", max(x(c.Ratio), labels)+6, top+17, rounded(c.Ratio))
	}
	fmt.Fprintln(&svg, `</svg>`)
	return svg.Bytes()
}
