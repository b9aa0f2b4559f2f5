"""List the words that stand around a writer's name, as patterns."""

from replytree.parsers.words.patterns import any_of, word_set

BY = any_of("by, von, par, por, di, da, de, door, av, af, przez, от")
ON = any_of("on, at, am, um, le, à, el, il, op, en, em, vom, в, от")
POSTED = any_of("""
    posted, submitted, written, comment, answered, asked, reply, geschrieben, gespeichert, verfasst,
    kommentar, eingetragen, soumis, posté, écrit, commentaire, enviado, publicado, escrito, comentario,
    inviato, scritto, ingediend, geplaatst
""")
SAID = any_of(r"""
    says, said, wrote, writes, replied, commented, sagte?, schrieb, schreibt, meint,
    hat(?: folgendes)? geschrieben, (?:a )?dit, a écrit, a répondu, dice, dijo, escribió, disse, diz,
    escreveu, ha detto, ha scritto, scrive, zegt, zei, schreef, säger, skriver, skrev, sier, siger,
    kirjoitti, sanoi, pisze, napisał(?:\(a\)|a)?, říká, napsal(?:\(a\))?, írta, a scris, yazdı, dedi ki,
    говорит, пишет, (?:писал|сказал|написал)(?:\(а\)|а)?, писав, написа, έγραψε, 说道, 写道, 说, より,
    گفت, می‌گوید, قال, يقول
""")
GUEST = any_of("guest, gast, not verified, nicht überprüft, non vérifié, no verificado, не проверено")
QUOTE = any_of("""
    quote, zitat, citation, citer, cita, citazione, citação, citaat, citat, cytat, цитата, 引用, اقتباس
""")
QUOTE_FROM = any_of("""
    (?:originally )?posted by, quote (?:from|by), quoting, (?:zitat|original) von, (?:envoyé|posté) par,
    citation de, iniciado por, cita de, originalmente (?:escrito|publicado|inviato) (?:por|da),
    citazione di, originariamente (?:scritto|inviato) da, postado originalmente por,
    oorspronkelijk geplaatst door, citaat van, ursprungligen postat av, zamieszczone przez, cytat,
    сообщение от, цитата, المشاركة الأصلية كتبت بواسطة
""")
EDITED = any_of(r"""
    last edit, edited (?:by|on|\d|\w+ \d),
    this (?:post|message|reply|topic) (?:has been|was) (?:last )?(?:edit|modif),
    zuletzt (?:bearbeitet|geändert), dieser beitrag wurde.{0,40} (?:editiert|bearbeitet),
    beitrag von .{1,40} bearbeitet, derni[èe]re (?:modification|[ée]dition), modifié par, última edición,
    editado por, ultima modifica, laatst bewerkt, последний раз редакт, отредактировано, 本帖最后由
""")
REMOVED = any_of(r"""
    deleted, removed, flagged, dead, (?:deleted|removed) by (?:creator|mod(?:erator)?|user),
    (?:this )?(?:comment|post|message) (?:has been |was )?(?:deleted|removed)(?: by [\w ]{1,30})?,
    комментарий удал[её]н\w*, dieser kommentar wurde[\w -]{0,30} (?:entfernt|gelöscht)
""")
REPLY_WORDS = word_set("""
    reply respond quote antworten zitieren répondre citer responder citar rispondi cita beantwoorden reageer
    svara svar vastaa odpowiedz odpovědět yanıtla cevapla ответить відповісти 回复 回覆 返信 답글 پاسخ رد
""")
