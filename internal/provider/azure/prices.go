package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/joinery-sh/joinery/internal/provider/azure/aks"
)

const defaultPricesURL = "https://prices.azure.com/api/retail/prices"

// A priceList is a region's retail prices for Linux.
type priceList struct {
	bySize map[string]aks.Price // by name in lower case; nil if the list could not be had
	date   time.Time
}

type priceItem struct {
	ARMSKUName, SKUName, MeterName, ProductName string
	RetailPrice                                 float64
	EffectiveStartDate                          time.Time
}

// refreshPrices never fails: nodes are bought on estimates rather than not at all.
func (p *Provider) refreshPrices(ctx context.Context, region string) priceList {
	maxAge := 12 * time.Hour
	if last := p.prices.Last(); last.bySize == nil || p.now().Sub(last.date) > maxAge {
		maxAge = 5 * time.Minute
	}
	prices, _ := p.prices.Get(p.now, maxAge, func() (priceList, error) {
		prices, err := p.readPrices(ctx, region)
		if err != nil {
			p.opts.Log.WarnContext(ctx, "the retail prices could not be read; using the last ones, or else estimates", "error", err)
			return p.prices.Last(), ctx.Err()
		}
		return prices, nil
	})
	return prices
}

func (p *Provider) readPrices(ctx context.Context, region string) (priceList, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	filter := "serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and armRegionName eq '" + region + "'"
	next := p.opts.PricesURL + "?api-version=2023-01-01-preview&currencyCode=USD&$filter=" + url.PathEscape(filter)
	prices, since := priceList{bySize: map[string]aks.Price{}, date: p.now()}, map[string]time.Time{}
	for next != "" {
		var page struct {
			Items        []priceItem
			NextPageLink string
		}
		if err := getPublic(ctx, next, &page); err != nil {
			return priceList{}, err
		}
		for _, item := range page.Items {
			prices.add(item, since)
		}
		next = page.NextPageLink
	}
	if len(prices.bySize) == 0 {
		return priceList{}, errors.New("the list has no prices for " + region)
	}
	return prices, nil
}

// add keeps, for each size and way of buying it, the price that came into force last.
func (l priceList) add(item priceItem, since map[string]time.Time) {
	product := strings.ToLower(strings.ReplaceAll(item.ProductName, " ", ""))
	size, spot := strings.ToLower(item.ARMSKUName), strings.HasSuffix(item.SKUName, " Spot")
	key := fmt.Sprint(size, spot)
	if strings.HasSuffix(product, "windows") || strings.Contains(product, "cloudservices") || strings.HasSuffix(item.MeterName, " Low Priority") ||
		item.RetailPrice <= 0 || item.EffectiveStartDate.After(l.date) || item.EffectiveStartDate.Before(since[key]) {
		return
	}
	price := l.bySize[size]
	if spot {
		price.Spot = item.RetailPrice
	} else {
		price.OnDemand = item.RetailPrice
	}
	l.bySize[size], since[key] = price, item.EffectiveStartDate
}

func (l priceList) of(size aks.Size) aks.Price {
	if l.bySize == nil {
		return aks.EstimatePrice(size)
	}
	return l.bySize[strings.ToLower(size.Name)]
}

// getPublic sends no credential.
func getPublic(ctx context.Context, address string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.ReplaceAll(address, " ", "%20"), nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New("the prices API answered " + resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}
