async function run(page, context) {
  const response = await page.goto(context.url);
  if (!response.ok()) throw new Error(`The site answered HTTP ${response.status()}.`);

  // #if shown
  const box = page.LOCATOR.filter({ hasText: /\d/ });
  await box.waitFor();
  const [{ text, struck }] = await box.extract({ text: '', struck: 'del, s, strike' });
  const price = context.parsePrice(text.replace(struck ?? '', ''));
  // #end
  // #if structured
  const { jsonLd, microdata } = await page.structuredData();
  const [offer] = [...jsonLd, ...microdata].flatMap(item => item.offers ?? []);
  const price = { amount: Number(offer?.price), currency: offer?.priceCurrency };
  // #end
  if (!price?.amount) throw new Error('The page shows no price.');
  // #if below

  // Tells you on crossing the limit, and on each new low after that.
  const limit = LIMIT;
  if (price.amount >= limit) delete context.state.lowest;
  else if (price.amount < (context.state.lowest ?? Infinity)) {
    await context.notify(`Now ${price.amount.toFixed(2)} ${price.currency ?? ''} (limit ${limit})\n${context.url}`);
    context.state.lowest = price.amount;
  }
  // #end
  // #if drops

  if (price.amount < context.state.last) {
    await context.notify(`Down from ${context.state.last} to ${price.amount} ${price.currency ?? ''}\n${context.url}`);
  }
  context.state.last = price.amount;
  // #end
  return { price: price.amount };
}
