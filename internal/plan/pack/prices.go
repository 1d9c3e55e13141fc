package pack

import (
	"cmp"
	"slices"
)

// Prices are what a unit of each resource is worth.
type Prices []float64

// Of is the worth of a size.
func (p Prices) Of(s Size) float64 {
	sum := 0.0
	for d, amount := range s {
		sum += p[d] * float64(amount)
	}
	return sum
}

func (p Prices) worth(demand []float64) float64 {
	sum := 0.0
	for d, amount := range demand {
		sum += p[d] * amount
	}
	return sum
}

// ShadowPrices values the demand as highly as it can be while no kind's room is worth more than its price.
// That is the dual of buying fractions of bins, so the demand's worth at these prices is a lower bound on its cost.
func ShadowPrices(kinds []Kind, demand []float64) Prices {
	var lp simplex
	prices := make(Prices, len(demand))
	lp.solve(kinds, demand, prices)
	return prices
}

// simplex is a dictionary-form tableau: a row for each kind and one for the objective,
// and a column for each resource and one for the constants.
type simplex struct {
	cells         []float64
	basic, others []int // the variable of each row and column; resources come first, then slacks
}

func (lp *simplex) solve(kinds []Kind, demand []float64, prices Prices) {
	const epsilon = 1e-11
	rows, columns := len(kinds), len(demand)
	width := columns + 1
	lp.cells = slices.Grow(lp.cells[:0], (rows+1)*width)[:(rows+1)*width]
	lp.basic, lp.others = lp.basic[:0], lp.others[:0]
	clear(lp.cells)
	objective := lp.cells[rows*width:]
	// Each resource is measured in whole demands, which keeps the numbers of like size.
	for i := range kinds {
		for d, amount := range demand {
			if amount > 0 {
				lp.cells[i*width+d] = float64(kinds[i].Room[d]) / amount
			}
		}
		lp.cells[i*width+columns] = kinds[i].Price
		lp.basic = append(lp.basic, columns+i)
	}
	for d, amount := range demand {
		if amount > 0 {
			objective[d] = -1
		}
		lp.others = append(lp.others, d)
	}
	for range 20 * columns { // every vertex on the way is feasible, so stopping early is safe
		column := 0
		for j := range columns {
			if objective[j] < objective[column] {
				column = j
			}
		}
		if objective[column] > -1e-9 {
			break
		}
		row, least := -1, 0.0
		for i := range rows {
			if a := lp.cells[i*width+column]; a > epsilon {
				if ratio := lp.cells[i*width+columns] / a; row < 0 || ratio < least {
					row, least = i, ratio
				}
			}
		}
		if row < 0 {
			objective[column] = 0 // no kind has this resource
			continue
		}
		lp.pivot(row, column, width)
	}
	clear(prices)
	for i, variable := range lp.basic {
		if variable < columns {
			prices[variable] = max(lp.cells[i*width+columns], 0) / demand[variable]
		}
	}
}

func (lp *simplex) pivot(row, column, width int) {
	pivot := lp.cells[row*width : (row+1)*width]
	scale := 1 / pivot[column]
	for j := range pivot {
		pivot[j] *= scale
	}
	pivot[column] = scale
	for start := 0; start < len(lp.cells); start += width {
		other := lp.cells[start : start+width]
		factor := other[column]
		if start == row*width || factor == 0 {
			continue
		}
		other[column] = 0
		for j := range other {
			other[j] -= factor * pivot[j]
		}
	}
	lp.basic[row], lp.others[column] = lp.others[column], lp.basic[row]
}

// coverSteps bounds the search for a cover. It is a round figure.
const coverSteps = 40_000

// Cover returns a lower bound on the price of whole bins whose room adds up to the demand. It matters
// for small demands, where bins cannot be had in fractions. The prices must be the demand's shadow prices.
//
// It deepens a search by price: each depth that ends with no cover found is a bound.
func Cover(kinds []Kind, demand []float64, prices Prices) float64 {
	c := cover{prices: prices, left: slices.Clone(demand)}
	for _, k := range kinds {
		if k.Price <= 0 {
			return 0
		}
		c.kinds = append(c.kinds, k)
	}
	slices.SortStableFunc(c.kinds, func(a, b Kind) int { return cmp.Compare(b.Price, a.Price) })
	bound := prices.worth(demand)
	for {
		c.best = bound * 1.01
		limit := c.best
		c.search(0, 0)
		switch {
		case c.steps > coverSteps || limit <= 0:
			return bound
		case c.best < limit:
			return c.best
		}
		bound = limit
	}
}

type cover struct {
	kinds  []Kind
	prices Prices
	left   []float64
	best   float64
	steps  int
}

func (c *cover) search(from int, spent float64) {
	if slices.Max(c.left) <= 0 {
		c.best = min(c.best, spent)
		return
	}
	for i := from; i < len(c.kinds) && c.steps <= coverSteps; i++ {
		k := &c.kinds[i]
		c.steps++
		rest := 0.0
		for d := range c.left {
			rest += c.prices[d] * max(c.left[d]-float64(k.Room[d]), 0)
		}
		if spent+k.Price+rest >= c.best {
			continue
		}
		for d := range c.left {
			c.left[d] -= float64(k.Room[d])
		}
		c.search(i, spent+k.Price)
		for d := range c.left {
			c.left[d] += float64(k.Room[d])
		}
	}
}
