package bw

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// The entity sets of the demo system, for System.ODP.
const (
	DemoCube      = "FactsOf0D_NW_C01"
	DemoMaterials = "AttrOf0MATERIAL"
	DemoTexts     = "TextsOf0MATERIAL"
)

const firstMaterial = 1001

// Demo returns a system with the sales cube 0D_NW_C01, which has the given number of rows, and the
// InfoObject 0MATERIAL, which has a tenth as many but at least 10.
func Demo(seed uint64, rows int) *System {
	s := New(Options{})
	s.AddOtherServices(3)
	cube := s.AddProvider(Service{Name: "ZSALES_CUBE_SRV", Description: "Sales"}, Provider{Name: "0D_NW_C01", Fields: cubeFields()})
	materials := s.AddProvider(Service{Name: "ZMATERIAL_ATTR_SRV", Description: "Material attributes"},
		Provider{Name: "0MATERIAL", Kind: Attributes, Fields: []Field{
			labelled("Material", Key("MATERIAL", 18)), labelled("Material type", Char("MATL_TYPE", 4)),
			labelled("Material group", Char("MATL_GROUP", 9)), labelled("Base unit", Char("BASE_UOM", 3)),
			measure("Net weight", "NET_WEIGHT", 3, "UNIT_OF_WT"), labelled("Weight unit", Char("UNIT_OF_WT", 3)),
			labelled("Created on", Date("CREATEDON")), labelled("Changed on", Date("CH_ON")),
		}})
	texts := s.AddProvider(Service{Name: "ZMATERIAL_TEXT_SRV", Description: "Material texts"},
		Provider{Name: "0MATERIAL", Kind: Texts, NoDelta: true, Fields: []Field{
			labelled("Material", Key("MATERIAL", 18)), labelled("Language", Key("LANGU", 2)), labelled("Description", Char("TXTMD", 40)),
		}})
	r := rand.New(rand.NewPCG(seed, 0))
	count := max(rows/10, 10)
	for i := range count {
		row := material(r, firstMaterial+i)
		materials.Insert(row)
		texts.Insert(Row{"MATERIAL": row["MATERIAL"], "LANGU": "EN",
			"TXTMD": pick(r, "Steel", "Brass", "Rubber", "Oak") + " " + pick(r, "bolt", "valve", "seal", "panel")})
	}
	for range rows {
		cube.Insert(posting(r, count))
	}
	return s
}

// DemoChange changes the cube and the materials of a Demo system, and says how. Calls must not overlap.
func (s *System) DemoChange() string {
	s.demoChanges++
	r := rand.New(rand.NewPCG(uint64(s.demoChanges), 1))
	cube, materials := s.ODP(DemoCube), s.ODP(DemoMaterials)
	count, today := materials.Len(), s.Now().Format(time.DateOnly)
	cube.Insert(posting(r, count), posting(r, count), posting(r, count))
	cube.DeleteAt(0)

	existing := materials.Rows()
	deleted, changed := existing[0]["MATERIAL"], existing[1]["MATERIAL"]
	added := material(r, firstMaterial+count+s.demoChanges-1)
	added["CREATEDON"], added["CH_ON"] = today, today
	materials.Insert(added)
	materials.Update(Row{"MATERIAL": changed, "NET_WEIGHT": amount(r, 50, 3), "CH_ON": today})
	materials.Delete(Row{"MATERIAL": deleted})
	return fmt.Sprintf("0D_NW_C01: 3 postings and 1 reversal.\n0MATERIAL: added %s, changed %s, deleted %s.", added["MATERIAL"], changed, deleted)
}

func labelled(label string, f Field) Field {
	f.Label = label
	return f
}

func measure(label, name string, scale int, unit string) Field {
	f := labelled(label, KeyFigure(name, scale))
	f.Unit = unit
	return f
}

func cubeFields() []Field {
	return []Field{
		labelled("Day", Date("CALDAY")), labelled("Month", Char("CALMONTH", 6)), labelled("Year", Char("CALYEAR", 4)),
		labelled("Company", Char("COMP_CODE", 4)), labelled("Sales organisation", Char("SALESORG", 4)),
		labelled("Channel", Char("DISTR_CHAN", 2)), labelled("Division", Char("DIVISION", 2)),
		labelled("Sales office", Char("SALES_OFF", 4)), labelled("Plant", Char("PLANT", 4)),
		labelled("Customer", Char("SOLD_TO", 10)), labelled("Recipient", Char("SHIP_TO", 10)), labelled("Payer", Char("PAYER", 10)),
		labelled("Country", Char("COUNTRY", 3)), labelled("Material", Char("MATERIAL", 18)),
		labelled("Document type", Char("DOC_TYPE", 4)), labelled("Version", Char("VERSION", 3)),
		labelled("Currency", Char("CURRENCY", 5)), labelled("Unit", Char("UNIT", 3)),
		measure("Net value", "NET_VALUE", 2, "CURRENCY"), measure("Cost", "COST", 2, "CURRENCY"),
		measure("Tax", "TAX_VALUE", 2, "CURRENCY"), measure("Discount", "DISCOUNT", 2, "CURRENCY"),
		measure("Quantity", "QUANTITY", 3, "UNIT"), measure("Document items", "DOC_ITEMS", 3, ""),
	}
}

func posting(r *rand.Rand, materials int) Row {
	day, customer := demoDay(r), fmt.Sprintf("%010d", 5000+r.IntN(400))
	return Row{
		"CALDAY": day, "CALMONTH": day[:4] + day[5:7], "CALYEAR": day[:4], "COMP_CODE": pick(r, "1000", "2000"),
		"SALESORG": pick(r, "1010", "1020", "2010"), "DISTR_CHAN": pick(r, "10", "20"), "DIVISION": pick(r, "01", "02", "05"),
		"SALES_OFF": pick(r, "N100", "S200", "W300"), "PLANT": pick(r, "1100", "1200", "2100"),
		"SOLD_TO": customer, "SHIP_TO": customer, "PAYER": customer, "COUNTRY": pick(r, "DE", "FR", "GB", "US"),
		"MATERIAL": fmt.Sprintf("%018d", firstMaterial+r.IntN(materials)), "DOC_TYPE": pick(r, "TA", "SO"), "VERSION": "000",
		"CURRENCY": "EUR", "UNIT": "PCE", "NET_VALUE": amount(r, 20000, 2), "COST": amount(r, 12000, 2),
		"TAX_VALUE": amount(r, 3000, 2), "DISCOUNT": amount(r, 500, 2), "QUANTITY": fmt.Sprint(1 + r.IntN(200)), "DOC_ITEMS": "1",
	}
}

// material leaves some CH_ON empty, as for a material that was never changed.
func material(r *rand.Rand, number int) Row {
	created := demoDay(r)
	return Row{
		"MATERIAL": fmt.Sprintf("%018d", number), "MATL_TYPE": pick(r, "FERT", "HALB", "HAWA", "ROH"),
		"MATL_GROUP": pick(r, "A100", "A200", "B100", "C300"), "BASE_UOM": "PCE", "NET_WEIGHT": amount(r, 50, 3), "UNIT_OF_WT": "KGM",
		"CREATEDON": created, "CH_ON": pick(r, "", created, max(created, demoDay(r)), max(created, demoDay(r))),
	}
}

// demoDay lies in the two years before this one, so that it is in the past under a virtual clock too.
func demoDay(r *rand.Rand) string {
	return time.Date(time.Now().Year()-2, 1, 1+r.IntN(700), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func amount(r *rand.Rand, below, scale int) string {
	return fmt.Sprintf("%d.%0*d", r.IntN(below), scale, r.IntN(powerOfTen(scale)))
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }
