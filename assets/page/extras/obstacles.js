// Recognises what stands between a script and its page: consent dialogs, challenges, sign-in forms.
import { closest, elementsIn, heldElement, hold, isFrame, isVisible, matches, squeeze, styleOf, textOf } from '../dom.js';
import { operations } from '../main.js';
import { nameOf } from '../names.js';
import { aimAt, elementAt } from '../pointer.js';
import { query } from '../query.js';
import { roleOf } from '../roles.js';
import { NotYet } from '../watch.js';

// Not the word alone, which a bakery uses too.
const ABOUT_COOKIES = /\b(uses?|using|allow|accept|stores?|sets?|verwende\w*|nutz\w+|utili[sz]\w+|usa\w*|gebruik\w*|bruker|bruger|använder|używa\w*|wykorzyst\w+|käyt\w+)\b[^.!?]{0,60}(cookies|informasjonskapsl|eväste|kakor|plik\w+ cookie|tracking technolog)|cookie.?(policy|settings|preferences|consent|notice|einstellungen|richtlinie)|value your privacy|privacy (choices|preferences)|store and\/or access information/i;
const CONSENT_TOOLS = /onetrust|cookiebot|didomi|qc-cmp|sp_message|usercentrics|truste|cmpbox|osano|iubenda|cookie|consent/i;
const REJECTS = /^(reject|decline|deny|refuse|disagree|do not (accept|consent)|i (decline|do not (accept|agree))|continue without \p{L}+|no,? thanks|((use|accept|allow) )?(only )?(strictly )?(necessary|essential|required)|(alle )?ablehnen|nur (notwendige|essenzielle|erforderliche)|(tout )?refuser|continuer sans accepter|rechazar|rifiuta|(alles )?weigeren|avvis|afvis|neka|avböj|odrzuć|rejeitar|recusar|hylkää)( (all|alle|alla|tod[oa]s?|tutt[io]|wszystkie|kaikki|optional|additional|analytics|non-essential|cookies|only|akzeptieren|and close|& close))*[\s.!→]*$/iu;
const ACCEPTS = /^((i )?(accept|agree|allow|understand)( all| and (close|continue)| & (close|continue))?( cookies)?|ok(ay)?|got it|close|dismiss|(alle )?(akzeptieren|zustimmen)|einverstanden|(tout |j')?accepter?|aceptar( todo| todas)?|accetta( tutt[io])?|(alles )?accepteren|akkoord|(godta|godkänn|acceptera)( all[ea])?|akceptuję|aceitar( todos)?)[.!]?$/iu;

const floats = element => ['fixed', 'sticky', 'absolute'].includes(styleOf(element).position) || matches(element, 'dialog, [role=dialog], [role=alertdialog]');
const isButton = element => ['button', 'link'].includes(roleOf(element)) || matches(element, 'a, [onclick]');
const isLink = element => /^(?!#|javascript:)./.test(element.getAttribute('href') ?? '');

function choiceIn(dialog) {
  const text = squeeze(textOf(dialog));
  // A dialog that asks for more than consent is the user's to answer.
  if (text.length > 20_000 || !ABOUT_COOKIES.test(text) || dialog.querySelector('input:is([type=password], [type=email])')) return null;
  const buttons = elementsIn(dialog).filter(element => isButton(element) && isVisible(element) && !isLink(element));
  const label = button => nameOf(button) || squeeze(textOf(button));
  const labelled = pattern => buttons.find(button => label(button).length < 60 && pattern.test(label(button)));
  const button = labelled(REJECTS) ?? labelled(ACCEPTS);
  return button ? { button: hold(button), label: label(button), rejects: REJECTS.test(label(button)) } : null;
}

// Gives the button that dismisses a consent dialog, or the frame to look in. `covered` says that something is in the way for certain.
operations.consent = (target, { covered, wholeFrame }) => {
  if (wholeFrame) return document.body && choiceIn(document.body);
  const wanted = target ? query(target.steps) : [];
  const corners = [[0.02, 0.02], [0.98, 0.02], [0.02, 0.98], [0.98, 0.98]].map(([x, y]) => elementAt({ x: x * innerWidth, y: y * innerHeight }));
  const walledOff = document.querySelector(':modal, [aria-modal=true]') || corners.every(corner => closest(corner, at => styleOf(at).position === 'fixed'));
  if (!covered && !walledOff) return null;
  const layers = elementsIn(document).filter(element => floats(element) && !wanted.some(each => closest(each, at => at === element)));
  for (const layer of layers) {
    const choice = choiceIn(layer);
    if (choice) return choice;
    const frame = [layer, ...elementsIn(layer)].find(element => isFrame(element) && isVisible(element));
    if (frame && CONSENT_TOOLS.test(`${layer.id} ${layer.className} ${frame.id} ${frame.title} ${frame.src}`)) return { frame: hold(frame) };
  }
  return null;
};

operations.aimHeld = (_, number, options) => (heldElement(number)?.isConnected ? aimAt(heldElement(number), options) : new NotYet('it is gone'));
operations.heldIsGone = (_, number) => (heldElement(number) && isVisible(heldElement(number)) ? new NotYet('it is still there') : null);

const CHALLENGE_WORDS = /just a moment|checking (if the site connection is secure|your browser)|(verify|verifying|confirm|prove) (that )?you('re| are) (a |not a )?(human|robot)|are you a (robot|human)|attention required|unusual traffic|press (&|and) hold|enter the characters you see|complete the (security check|captcha)/i;
const CHALLENGE_PARTS = 'iframe[src*="captcha"]:not([src*="size=invisible"]), iframe[src*="challenges.cloudflare"], #challenge-form, #px-captcha, .g-recaptcha, .h-captcha, .cf-turnstile';

const OUTAGE_WORDS = /(under|for|scheduled|undergoing) maintenance|(temporarily|service|site is) (unavailable|down|offline)|be (right )?back (soon|shortly)|we('ll| will) be (right )?back|try again later|something went wrong|internal server error|bad gateway|gateway time-?out|too many requests|rate limit|access denied|(been|was|is) blocked|error establishing|not found|(does not|doesn't|no longer) exists?|wartungsarbeiten/i;

operations.diagnose =  () => {
  const text = squeeze(`${document.title} ${document.body?.innerText ?? ''}`);
  const shows = selector => query([{ selector }]).some(isVisible);
  const challenge = text.length < 2000 && (CHALLENGE_WORDS.test(text) || (text.length < 400 && shows(CHALLENGE_PARTS)));
  const body = squeeze(document.body?.innerText ?? '');
  // Under a product's name, "temporarily unavailable" is news of the product.
  const headline = `${document.title} ${document.querySelector('h1, h2')?.innerText ?? body}`;
  const outage = (body.length < 600 && OUTAGE_WORDS.test(headline)) || (/^(loading)?[.…\s]*$/i.test(body) && !shows('input, iframe, img'));
  const loading = /^(loading|please wait)( \w+){0,2} ?[.…]*$/im.test(document.body?.innerText ?? '') || shows('[aria-busy=true]');
  return { challenge, outage, loading, bare: body.length < 1500, asksPassword: shows('input[type=password]') };
};
