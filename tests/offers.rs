//! The reader of a product's price and stock.

use serde_json::{Value, json};

use crate::support::*;

fn data(offers: Value) -> String {
    let product = json!({"@type": "Product", "name": "Trail boot", "offers": offers});
    format!("<script type=application/ld+json>{product}</script>")
}

fn boot(body: &str) -> String {
    format!("<title>Trail boot | Shop</title><main><h1>Trail boot</h1>{body}</main>")
}

/// One run reads them all.
fn offers(pages: &[String]) -> Value {
    let site = Site::new("");
    for (number, page) in pages.iter().enumerate() {
        site.page(&format!("/{number}"), page);
    }
    let script = format!(
        "const all = []; for (let n = 0; n < {}; n++) {{ await page.goto(context.url + n); all.push(await page.offer()); }} return all",
        pages.len()
    );
    Errand::new().result(&site, &script, &[])
}

#[test]
fn price_currency_and_stock_are_read_in_many_languages() {
    let shops = [
        ("1.299,00 €", 1299.0, "EUR", "In den Warenkorb", "Ausverkauft"),
        ("49,90 €", 49.9, "EUR", "Ajouter au panier", "Rupture de stock"),
        ("49,90 €", 49.9, "EUR", "Añadir al carrito", "Agotado"),
        ("49,90 €", 49.9, "EUR", "Aggiungi al carrello", "Non disponibile"),
        ("R$ 1.049,90", 1049.9, "BRL", "Adicionar ao carrinho", "Produto indisponível"),
        ("€ 49,95", 49.95, "EUR", "In winkelwagen", "Niet op voorraad"),
        ("1 299,00 zł", 1299.0, "PLN", "Dodaj do koszyka", "Produkt niedostępny"),
        ("1 299 Kč", 1299.0, "CZK", "Do košíku", "Není skladem"),
        ("12 990 Ft", 12990.0, "HUF", "Kosárba", "Nincs készleten"),
        ("249,99 lei", 249.99, "RON", "Adaugă în coș", "Stoc epuizat"),
        ("499 SEK", 499.0, "SEK", "Lägg i varukorgen", "Slut i lager"),
        ("499 NOK", 499.0, "NOK", "Legg i handlekurv", "Utsolgt"),
        ("499,00 DKK", 499.0, "DKK", "Læg i kurv", "Udsolgt"),
        ("49,90 €", 49.9, "EUR", "Lisää ostoskoriin", "Loppuunmyyty"),
        ("49,90 €", 49.9, "EUR", "Προσθήκη στο καλάθι", "Εξαντλήθηκε"),
        ("1.299,90 TL", 1299.9, "TRY", "Sepete ekle", "Stokta yok"),
        ("4 990 ₽", 4990.0, "RUB", "В корзину", "Нет в наличии"),
        ("1 990 грн", 1990.0, "UAH", "Купити", "Немає в наявності"),
        ("12,800円", 12800.0, "JPY", "カートに入れる", "在庫切れ"),
        ("599元", 599.0, "CNY", "加入购物车", "暂时缺货"),
        ("¥599.00", 599.0, "CNY", "加入购物车", "暂时缺货"),
        ("¥5,990", 5990.0, "JPY", "カートに入れる", "在庫切れ"),
        ("12.98万元", 129800.0, "CNY", "立即购买", "已售罄"),
        ("59,000원", 59000.0, "KRW", "장바구니 담기", "품절"),
        ("฿1,290", 1290.0, "THB", "หยิบใส่ตะกร้า", "สินค้าหมด"),
        ("590.000₫", 590000.0, "VND", "Thêm vào giỏ hàng", "Hết hàng"),
        ("Rp 459.000", 459000.0, "IDR", "Tambah ke keranjang", "Stok habis"),
        ("₪349", 349.0, "ILS", "הוסף לסל", "אזל מהמלאי"),
        ("349 AED", 349.0, "AED", "أضف إلى السلة", "غير متوفر"),
    ];
    let pages = shops.iter().flat_map(|(price, _, _, buy, gone)| {
        [format!("<button>{buy}</button>"), format!("<p>{gone}</p>")]
            .map(|state| boot(&format!("<p>{price}</p>{state}")))
    });
    let read = offers(&pages.collect::<Vec<_>>());
    let facts = |offer: &Value| (offer["price"].as_f64(), offer["currency"].clone(), offer["inStock"].as_bool());
    let mut wrong = Vec::new();
    for ((_, amount, currency, buy, _), pair) in shops.iter().zip(read.as_array().unwrap().chunks(2)) {
        if [facts(&pair[0]), facts(&pair[1])]
            != [true, false].map(|stock| (Some(*amount), json!(currency), Some(stock)))
        {
            wrong.push(format!("{buy}: {pair:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_preorder_is_not_stock_and_a_neighbour_never_counts() {
    let neighbours = |state: &str| {
        let card =
            |name: &str| format!("<li><a href=/{name}><img alt=''>{name} for walkers</a><p>$9.00</p>{state}</li>");
        format!("<ul>{}{}</ul>", card("Socks"), card("Laces"))
    };
    let read = offers(&[
        boot("<p>$120.00</p><button>Pre-order now</button>"),
        boot(&format!("<p>$120.00</p><button>Add to cart</button>{}", neighbours("<b>Sold out</b>"))),
        boot(&format!("<p>Sold out</p>{}", neighbours("<button>Add to cart</button>"))),
        boot(&format!("<p>$120.00</p><p>Sold out</p>{}", data(json!({"price": 120, "availability": "InStock"})))),
    ]);
    let facts: Vec<Value> =
        read.as_array().unwrap().iter().map(|each| json!([each["price"], each["availability"]])).collect();
    assert_eq!(json!(facts), json!([[120, "preorder"], [120, "inStock"], [null, "outOfStock"], [120, "outOfStock"]]));
}

#[test]
fn the_variant_comes_from_the_address_the_selection_or_the_request() {
    let sizes = data(json!([
        {"name": "Size 41", "url": "/?v=41", "price": 110, "availability": "InStock"},
        {"name": "Size 42", "url": "/?v=42", "price": 125, "availability": "OutOfStock"},
    ]));
    let (errand, site) = (Errand::new(), Site::new(boot(&sizes)));
    site.page("/chosen", boot(&format!("<select><option>41<option selected>42</select>{sizes}")));
    let script = "const read = async (path, variant) => (await page.goto(context.url + path), page.offer({fields: ['price', 'inStock'], variant}));
        return [await read('?v=42'), await read('chosen'), await read('', '42'), await read('?v=41')]";
    let gone = json!({"price": 125, "inStock": false});
    assert_eq!(errand.result(&site, script, &[]), json!([gone, gone, gone, {"price": 110, "inStock": true}]));
    assert_has(
        errand.fails(1, &["new", "when size 47 is back in stock", "--url", &site.url("/chosen")]),
        "no variant \"47\"",
    );
}

#[test]
fn one_size_is_watched_among_others() {
    let page = |medium: &str| {
        boot(&format!("<p>$120</p><select><option>S{medium}<option>L</select><button>Add to cart</button>"))
    };
    let watched = Watched::new(&["tell me when size M is back in stock"], page("<option disabled>M"));
    assert_eq!(watched.baseline["result"], json!({"inStock": false}));
    assert_eq!(
        ["", "<option>M - sold out", "<option>M"].map(|medium| watched.news(page(medium))),
        ["", "", "In stock\n/"]
    );
}

#[test]
fn price_and_stock_are_told_when_both_hold() {
    let watched = Watched::new(
        &["--watch", "price", "--below", "100", "--stock", "in"],
        boot("<p>$120</p><button>Add to cart</button>"),
    );
    assert_eq!(watched.news(boot("<p>$90</p><p>Out of stock</p>")), "");
    assert_eq!(watched.news(boot("<p>Out of stock</p>")), "");
    assert_has(watched.news(boot("<p>$90</p><button>Add to cart</button>")), "In stock. Now 90.00 USD");
}

#[test]
fn another_currency_page_or_product_is_a_failure_and_no_drop() {
    let about = "<p>Full-grain leather, resoled for life.</p><p>Made in Portugal.</p>";
    let watched = Watched::new(&["below $100"], boot(&format!("<p class=price>$120.00</p>{about}")));
    assert_has(watched.refusal(boot(&format!("<p class=price>£95.00</p>{about}"))), "in GBP now, and was in USD");
    watched.site.page("/laces", "<title>Laces | Shop</title><h1>Waxed laces</h1><p class=price>$4.00</p>");
    assert_has(watched.refusal(Page::redirect("/laces")), "\"Waxed laces\" in place of \"Trail boot\"");
    assert_has(watched.refusal("<h1>Seite nicht gefunden</h1><p>Gutscheine ab 10 $</p>"), "not there");
    // No word list has Welsh.
    assert_has(watched.refusal("<h1>Rydych yn y ciw</h1><p class=price>$5.00</p>"), "in place of");
    let back = watched.run_on(boot(&format!("<p class=price>$99.00</p>{about}")));
    assert_eq!(back["told"], "recovery message");
}

#[test]
fn the_shown_price_outranks_stale_data_and_survives_a_redesign() {
    let stated = data(json!({"price": "120.00", "priceCurrency": "USD"}));
    let watched = Watched::new(&["watch the price"], boot(&format!("<p class=price>$120.00</p>{stated}")));
    assert_eq!(watched.news(boot(&format!("<p class=price>$99.00</p>{stated}"))), "price 120 → 99");
    let run = watched.run_on(boot("<div><span class=x1>Delivery $7.00</span></div><div><b class=x2>$99.00</b></div>"));
    assert_eq!((&run["result"]["price"], &run["told"]), (&json!(99), &json!("healed")));
    assert_has(&run["notifications"][0]["body"], "the reader found the price 99.00 USD");
}

#[test]
fn a_sale_price_under_the_stated_one_is_the_price() {
    let stated = data(json!({"price": 99}));
    let pages = [
        "<p class=price>$99.00</p><p>Sale price: $69.00</p>",
        "<p>Regular price: <b>$99.00</b></p><p>Now only <b>$69.00</b></p>",
    ];
    let read = offers(&pages.map(|page| boot(&format!("{page}{stated}"))));
    assert_eq!([&read[0]["price"], &read[1]["price"]], [69, 69]);
}

#[test]
fn no_other_amount_takes_the_place_of_a_price_that_has_gone() {
    for other in [
        "<section><h2>Complete the look</h2><div><a href=/socks>Wool socks</a> <span class=price>$12.00</span></div></section>",
        "<div>Waxing <span class=price>$12.00</span></div>",
    ] {
        let page = |price: &str| {
            boot(&format!("<div><span class=price>{price}</span></div><button>Add to cart</button>{other}"))
        };
        assert_has(Watched::new(&["below $80"], page("$99.00")).refusal(page("On request")), "found no price");
    }
}

#[test]
fn a_variant_may_be_a_row_of_a_table() {
    let page = |medium: &str| {
        boot(&format!("<p>$99</p><table><tr><th>Size<th>Stock<tr><td>S<td>Sold out<tr><td>M<td>{medium}</table>"))
    };
    let watched = Watched::new(&["when size M is back in stock"], page("0 available"));
    assert_eq!(watched.baseline["result"]["inStock"], false);
    assert_eq!(watched.news(page("3 available")), "In stock\n/");
}

#[test]
fn a_placeholder_price_is_waited_out() {
    let page = |first: &str| {
        boot(&format!(
            "<p class=price id=p>{first}</p><script>setTimeout(() => p.textContent = '$120.00', 900)</script>"
        ))
    };
    let watched = Watched::new(&["below $100"], page("$120.00"));
    assert_eq!(watched.news(page("$0.99")), "");
}
