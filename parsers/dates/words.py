"""List the words of written dates in the commonest languages of the web. dateparser reads the others."""

_MONTH_NAMES = {
    "en": "january february march april may june july august september october november december",
    "de": "januar/jänner februar märz/mrz april mai juni juli august september oktober november dezember",
    "fr": "janvier février/fevrier mars avril mai juin juillet août/aout septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "nl": "januari februari maart/mrt april mei juni juli augustus september oktober november december",
    "sv da no nb nn": "januari februari marts april maj juni juli augusti september oktober november"
    " desember",
    "id ms": "januari februari maret/mac april mei juni julai agustus/ogos september oktober november"
    " disember",
    "ro": "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie",
    "hu": "január február március április május június július augusztus szeptember október november december",
    "tr": "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
    "pl": "stycznia/styczeń lutego/luty marca/marzec kwietnia/kwiecień maja czerwca/czerwiec lipca/lipiec"
    " sierpnia/sierpień września/wrzesień października listopada grudnia/grudzień",
    "cs": "ledna/leden února března/březen dubna/duben května/květen června/červen července srpna/srpen září"
    " října/říjen listopadu prosince/prosinec",
    "fi": "tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta syyskuuta"
    " lokakuuta marraskuuta joulukuuta",
    "ru": "января/январь февраля/февраль марта апреля/апрель мая/май июня/июнь июля/июль августа"
    " сентября/сентябрь октября/октябрь ноября/ноябрь декабря/декабрь",
    "uk": "січня/січень лютого/лютий березня/березень квітня/квітень травня/травень червня/червень"
    " липня/липень серпня/серпень вересня/вересень жовтня/жовтень листопада грудня/грудень",
    "el": "ιανουαρίου φεβρουαρίου μαρτίου απριλίου μαΐου ιουνίου ιουλίου αυγούστου σεπτεμβρίου οκτωβρίου"
    " νοεμβρίου δεκεμβρίου",
    "ar": "يناير فبراير مارس أبريل/ابريل/إبريل مايو يونيو يوليو أغسطس/اغسطس سبتمبر أكتوبر/اكتوبر نوفمبر"
    " ديسمبر",
    "fa": "ژانویه فوریه مارس آوریل مه/می ژوئن ژوئیه/جولای اوت/آگوست سپتامبر اکتبر نوامبر دسامبر",
}
_JALALI_NAMES = "فروردین اردیبهشت خرداد تیر مرداد/امرداد شهریور مهر آبان آذر دی بهمن اسفند"
_WEEKDAY_NAMES = (
    "monday tuesday wednesday thursday friday saturday sunday",
    "montag/mo dienstag/di mittwoch/mi donnerstag/do freitag/fr samstag/sa sonntag/so",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miércoles jueves viernes sábado domingo",
    "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "понедельник/пн вторник/вт среда/ср четверг/чт пятница/пт суббота/сб воскресенье/вс",
    "الاثنين/الإثنين الثلاثاء الأربعاء الخميس الجمعة السبت الأحد",
    "دوشنبه سه\u200cشنبه چهارشنبه پنجشنبه جمعه شنبه یکشنبه",
)
_UNIT_NAMES = {
    1: """s seconds secs sekunden secondes segundos secondi seconden sekunder sekundy секунды секунду saniye
        秒 秒钟 초 ثانیه""",
    60: """m minutes mins minuten minutos minuti minuter minutter minuty минуты минуту хвилин dakika
        分钟 分鐘 分 분 دقیقه دقيقة دقائق""",
    3600: """h hours hrs hr stunden std heures horas ore ora uur timmar timer godziny часа часов години saat
        小时 小時 時間 시간 ساعت ساعة ساعات""",
    86400: """d days tagen jours días dias giorni giorno dagen dagar dage dni dzień день дня дней дні днів gün
        天 日 일 روز يوم أيام""",
    604800: """w weeks wk wochen semaines semanas settimane settimana weken veckor tygodnie недели неделю
        недель hafta 周 週 週間 주 هفته أسبوع أسابيع""",
    2629800: """mo months monaten mois meses mesi maanden månader miesiące miesięcy месяца месяцев ay
        月 个月 個月 ヶ月 か月 개월 ماه شهر أشهر""",
    31557600: """y years yrs yr jahren ans an años anos anni anno jaar år lata rok года лет yıl
        年 년 سال سنة سنوات""",
}
_SHORTEST_ABBREVIATION = 3


def _numbered(rows: list[tuple[int, str]]) -> dict[str, int]:
    """Map each name and its abbreviations to a number. Whole names and earlier rows win."""
    names = [(number, name) for number, spellings in reversed(rows) for name in spellings.split("/")]
    shortened = {
        name[:length]: number for number, name in names for length in range(_SHORTEST_ABBREVIATION, len(name))
    }
    return shortened | {name: number for number, name in names}


MONTHS = _numbered([row for names in _MONTH_NAMES.values() for row in enumerate(names.split(), 1)])
JALALI_MONTHS = _numbered(list(enumerate(_JALALI_NAMES.split(), 1)))
WEEKDAYS = _numbered([row for names in _WEEKDAY_NAMES for row in enumerate(names.split())])
# Without the abbreviations that are names too, such as Sam.
WEEKDAY = "|".join(
    [*" ".join(_WEEKDAY_NAMES).replace("/", " ").split(), "mon|tues?|wed|thu(?:rs)?|fri|sat|sun"]
)
UNIT_SECONDS = _numbered([(seconds, "/".join(names.split())) for seconds, names in _UNIT_NAMES.items()])
LANGUAGES = frozenset(" ".join(_MONTH_NAMES).split()) | {"zh", "ja", "ko", "vi"}

ONE = "an?|one|eine[rm]?|une?|una|uma?|een|en|ett"
AGO_BEFORE = "vor|il y a|hace|há|för|for|před|acum|منذ|قبل"
AGO_AFTER = "ago|her|fa|atrás|geleden|sedan|siden|sitten|temu|назад|тому|önce|پیش|قبل"
_RECENT_DAYS = (
    "today|heute|aujourd'hui|aujourd’hui|hoy|hoje|oggi|vandaag|idag|i dag|dzisiaj|dziś|dnes|сегодня|сьогодні"
    "|bugün|今天|今日|오늘|امروز|اليوم",
    "yesterday|gestern|hier|ayer|ontem|ieri|gisteren|igår|i går|wczoraj|včera|вчера|вчора|dün"
    "|昨天|昨日|어제|دیروز|أمس",
    "vorgestern|avant-hier|anteayer|позавчера|前天",
)
DAYS_AGO = {name: days for days, names in enumerate(_RECENT_DAYS) for name in names.split("|")}
JUST_NOW = "just now|a moment ago|moments ago|gerade eben|à l'instant|только что|刚刚"
MORNING = r"a\.? ?m\b\.?|vorm\.|上午|凌晨|午前|오전|ص\b|ق\.ظ"
AFTERNOON = r"p\.? ?m\b\.?|nachm\.|下午|晚上|午後|오후|م\b|ب\.ظ"
# CST, IST and BST are left out, as each names several zones.
_ZONE_NAMES = {0: "z utc gmt", 1: "cet mez", 2: "cest mesz eet", 3: "eest msk", 9: "jst kst", 10: "aest"}
_ZONE_NAMES |= {11: "aedt", -4: "edt", -5: "est cdt", -6: "mdt", -7: "mst pdt", -8: "pst"}
ZONE_HOURS = {name: hours for hours, names in _ZONE_NAMES.items() for name in names.split()}
