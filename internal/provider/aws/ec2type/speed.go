package ec2type

import (
	"slices"
	"strings"
	"sync"
)

// processor is one model of CPU in EC2.
type processor struct {
	name  string
	maker string // as the label has it
	// generation is that of the c, m and r families which have it, or zero if it does not stand for one.
	generation int
	speed      float64 // of one vCPU
	families   string
}

// The speeds are Geekbench 6's multi-core score for each vCPU, relative to m6i and rounded to 0.05. They are worked out from
// the measurements of Spare Cores (github.com/SpareCores/sc-inspector-data, 2026-08-22, CC BY-SA 4.0). Graviton5 has no such
// score, so it is Graviton4's, scaled by PassMark's single-thread score. A vCPU is a whole core on Graviton, on AMD from
// Genoa and on t2, and half of one elsewhere. Each maker's generations are in rising order.
var processors = []processor{
	{"Sandy Bridge and older", "intel", 0, 0.35, "t1 m1 m2 c1 cc2 cr1 g2 hs1"},
	{"Ivy Bridge", "intel", 0, 0.45, "c3 m3 r3 i2"},
	{"Haswell and Broadwell", "intel", 0, 0.55, "m4 r4 d2 f1 g3 g3s h1 i3 p2 p3 x1 x1e"},
	{"Haswell at 2.9 GHz", "intel", 0, 0.75, "c4"},
	{"Broadwell, whole cores", "intel", 0, 0.8, "t2"},
	{"Skylake and Cascade Lake", "intel", 0, 0.7, "m5 m5d m5dn m5n r5 r5b r5d r5dn r5n t3 d3 d3en g4dn i3en p3dn vt1 " +
		"u-3tb1 u-6tb1 u-9tb1 u-12tb1 u-18tb1 u-24tb1"},
	{"Skylake and Cascade Lake at 3 GHz", "intel", 0, 0.75, "c5 c5d c5n inf1 dl1 dl2q p4d p4de"},
	{"Skylake at 3.4 GHz", "intel", 0, 0.85, "z1d"},
	{"Cascade Lake at 3.8 GHz", "intel", 0, 1, "m5zn x2iezn"},
	{"Ice Lake", "intel", 6, 1, "i4i trn1 trn1n x2idn x2iedn"},
	{"Sapphire Rapids", "intel", 7, 1.25, "p5en trn2"},
	{"Sapphire Rapids at 3.9 GHz", "intel", 0, 1.45, "r7iz"},
	{"Emerald Rapids", "intel", 0, 1.5, "i7i i7ie g7e p6-b200 p6-b300"},
	{"Granite Rapids", "intel", 8, 1.45, ""},

	{"Naples", "amd", 0, 0.5, "m5a m5ad r5a r5ad t3a"},
	{"Rome", "amd", 0, 0.9, "c5a c5ad g4ad g5"},
	{"Milan", "amd", 6, 1.1, "g6 g6e g6f gr6 gr6f inf2 f2 p5 p5e"},
	{"Genoa", "amd", 7, 1.75, ""},
	{"Turin", "amd", 8, 2.4, ""},
	{"Turin at 5 GHz", "amd", 0, 2.95, "m8azn x8aedz"},

	{"Graviton", "aws", 0, 0.35, "a1"},
	{"Graviton2", "aws", 6, 0.9, "t4g g5g i4g im4gn is4gen x2gd"},
	{"Graviton3", "aws", 7, 1.4, ""},
	{"Graviton4", "aws", 8, 1.7, ""},
	{"Graviton5", "aws", 9, 2.15, ""},
}

var speedOfFamily = sync.OnceValue(func() map[string]float64 {
	speeds := map[string]float64{}
	for _, p := range processors {
		for family := range strings.FieldsSeq(p.families) {
			speeds[family] = p.speed
		}
	}
	return speeds
})

// speed returns the speed of a type's vCPUs. A family that is not listed has its maker's processor of its generation, or the
// newest before that. Where the generation says nothing, as in the families with accelerators, the type is taken to be as
// fast as m6i, because every older family is listed. manufacturer may be empty.
func speed(name typeName, manufacturer string) float64 {
	if listed, ok := speedOfFamily()[name.family]; ok {
		return listed
	}
	maker := strings.ToLower(manufacturer)
	if maker == "" {
		maker = name.maker()
	}
	for _, p := range slices.Backward(processors) {
		if p.maker == maker && p.generation > 0 && p.generation <= name.generation {
			return p.speed
		}
	}
	return 1
}

// maker reads the letter after the generation.
func (n typeName) maker() string {
	switch {
	case strings.HasPrefix(n.features, "a"):
		return "amd"
	case strings.HasPrefix(n.features, "g"):
		return "aws"
	}
	return "intel"
}
