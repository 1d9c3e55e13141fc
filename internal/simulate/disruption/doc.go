// Package disruption has only tests. They take the whole loop through days and weeks of consolidation, drift and repair.
package disruption
