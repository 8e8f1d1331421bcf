"""Small made-up files, one for each format."""

import json


def pubmed_article(pmid="101", abstract="Ines works at Orbel."):
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>
      <Journal><JournalIssue><PubDate><Year>2020</Year><Month>Mar</Month><Day>5</Day></PubDate></JournalIssue>
        <Title>Tide Letters</Title></Journal>
      <ArticleTitle>Kelp and <i>Laminaria</i> at 10<sup>3</sup> sites</ArticleTitle>
      <Abstract><AbstractText Label="AIM">{abstract}</AbstractText>
        <AbstractText Label="RESULT">CO<sub>2</sub> fell&nbsp;by <b>half</b> at &alpha; sites.</AbstractText></Abstract>
      <AuthorList><Author><LastName>Tamm</LastName><ForeName>Åsa</ForeName></Author>
        <Author><CollectiveName>Kelp Group</CollectiveName></Author></AuthorList><Language>eng</Language></Article>
      <MeshHeadingList><MeshHeading><DescriptorName>Kelp</DescriptorName><QualifierName>growth</QualifierName>
        </MeshHeading><MeshHeading><DescriptorName>Oceans</DescriptorName></MeshHeading></MeshHeadingList>
      <CommentsCorrectionsList><CommentsCorrections><PMID>999</PMID></CommentsCorrections></CommentsCorrectionsList>
    </MedlineCitation><PubmedData><ReferenceList><Reference><ArticleIdList>
      <ArticleId IdType="doi">10.1/cited</ArticleId></ArticleIdList></Reference></ReferenceList></PubmedData>
    </PubmedArticle>"""


def pubmed(*articles):
    doctype = '<!DOCTYPE PubmedArticleSet SYSTEM "pubmed.dtd">'
    return f"{doctype}<PubmedArticleSet>{''.join(articles or [pubmed_article()])}</PubmedArticleSet>"


JATS = """<article xmlns:xlink="http://www.w3.org/1999/xlink"><front><article-meta>
  <article-id pub-id-type="pmid">55</article-id><article-id pub-id-type="pmc">77</article-id>
  <title-group><article-title>Buoys</article-title></title-group>
  <pub-date pub-type="collection"><year>2019</year></pub-date>
  <pub-date pub-type="epub"><day>2</day><month>6</month><year>2019</year></pub-date>
  <abstract><p>Short account.</p></abstract></article-meta></front>
  <body><p>Before any section.</p>
    <sec><title>Methods</title><p>Outer <italic>words</italic> by Tamm<sup><xref>3</xref></sup>.</p>
      <sec><title>Sites</title><p>Inner words:<list><list-item><p>north</p></list-item>
        <list-item><p>south</p></list-item></list></p>
        <p>Around <table-wrap><label>Table 1</label><caption><p>Depths</p></caption><table>
          <thead><tr><th rowspan="2">Site</th><th colspan="2">Depth</th></tr><tr><th>min</th><th>max</th></tr></thead>
          <tbody><tr><td rowspan="2">A</td><td>1</td><td>2</td></tr><tr><td>3</td><td>4</td></tr></tbody></table>
          <table-wrap-foot><p>In metres.</p></table-wrap-foot></table-wrap> a table.</p>
        <fig><label>Figure 1</label><caption><p>A map.</p></caption><graphic xlink:href="f1"/></fig></sec></sec>
  </body><back><ref-list><ref><label>3</label><element-citation><surname>Tamm</surname><year>2001</year>
  </element-citation></ref></ref-list></back></article>"""

SPL = """<?xml version="1.0"?><document xmlns="urn:hl7-org:v3"><id root="v2"/><title>Seasalt Drops</title>
  <effectiveTime value="20220304"/><setId root="set-1"/><versionNumber value="2"/>
  <component><structuredBody><component><section><code code="34071-1"/><title>Warnings</title>
    <text><paragraph>For <content>nasal</content> use.<br/>Keep cool.</paragraph></text>
    <component><section><code code="50570-1"/><title>Do not use</title>
      <text><list><item>in infants</item><item>after surgery</item></list>
      <table><tbody><tr><td>Adults</td><td>2 drops</td></tr></tbody></table></text></section></component>
  </section></component></structuredBody></component></document>"""


def study(nct_id="NCT00000042", summary="Ines works at Orbel."):
    arms = [
        {"label": "Low", "type": "EXPERIMENTAL", "description": "5 mg", "interventionNames": ["Drug: Salt"]},
        {"label": "Placebo"},
    ]
    return {
        "protocolSection": {
            "identificationModule": {"nctId": nct_id, "briefTitle": "Salt for sailors"},
            "statusModule": {"lastUpdatePostDateStruct": {"date": "2023-02-01"}},
            "descriptionModule": {"briefSummary": summary},
            "armsInterventionsModule": {"armGroups": arms},
            "eligibilityModule": {"eligibilityCriteria": "Age \\< 70"},
        },
        "derivedSection": {"miscInfoModule": {"versionHolder": "2024-01-01"}},
    }


STUDY = json.dumps(study(), indent=1)
